#include "server/compare/counters.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "gatord/protocol/directory_index.hpp"
#include "server/compare/pairs.hpp"
#include "server/script/conditions/counter_figures.hpp"

namespace gatord::compare {
namespace {

using protocol::DirectoryIndex;
using std::to_string;

using Fields = std::map<std::string, std::string>;
using Records = std::map<std::string, Fields>;

template <class Record>
std::string name_or_none(const Record* record) {
  return record != nullptr ? protocol::excerpt(record->name) : "none";
}

std::string path_of(const DirectoryIndex::Entry& entry) { return entry.category->name + '/' + entry.counter->name; }

/// Names counters as "category/name", and adds the device and set where either recording needs them to tell two apart.
class CounterNames {
 public:
  CounterNames(const DirectoryIndex& base, const DirectoryIndex& fresh) {
    for (const DirectoryIndex* index : {&base, &fresh}) {
      std::set<std::string> paths;
      for (const auto& entry : index->counters()) {
        const auto [path, is_new] = paths.insert(path_of(entry));
        if (!is_new) ambiguous_.insert(*path);
      }
    }
  }

  [[nodiscard]] std::string of(const DirectoryIndex::Entry& entry, const DirectoryIndex& index) const {
    if (!ambiguous_.contains(path_of(entry))) return path_of(entry);
    return fmt::format("{} (device {}, set {})", path_of(entry), name_or_none(index.device(entry.counter->device_uid)),
                       name_or_none(index.counter_set(entry.counter->counter_set_uid)));
  }

 private:
  std::set<std::string> ambiguous_;
};

Records records_of(const DirectoryIndex& index, const CounterNames& names) {
  Records records;
  const auto add_named = [&](const std::string& name, const char* field, std::uint16_t value) {
    // Devices and sets may share a name. They are numbered in the order of their values, which no UID decides.
    Fields& fields = records[name];
    const std::string key = fields.empty() ? field : fmt::format("{} of number {}", field, fields.size() + 1);
    fields[key] = to_string(value);
  };
  protocol::Directory directory{index.directory()->devices, index.directory()->counter_sets, {}};
  std::ranges::sort(directory.devices, {}, &protocol::Device::cores);
  std::ranges::sort(directory.counter_sets, {}, &protocol::CounterSet::count);
  for (const protocol::Device& device : directory.devices) add_named("device " + device.name, "cores", device.cores);
  for (const protocol::CounterSet& set : directory.counter_sets) add_named("set " + set.name, "count", set.count);
  for (const protocol::Category& category : index.directory()->categories) records["category " + category.name];
  for (const auto& entry : index.counters()) {
    const protocol::Counter& counter = *entry.counter;
    records["counter " + names.of(entry, index)] = {
        {"cores", to_string(counter.cores())},
        {"class", std::string(name_of(counter.counter_class))},
        {"interpolation", std::string(name_of(counter.interpolation))},
        {"multiplier", fmt::format("{}", counter.multiplier)},
        {"units", '"' + counter.units + '"'},
        {"description", '"' + counter.description + '"'},
        {"device", name_or_none(index.device(counter.device_uid))},
        {"set", name_or_none(index.counter_set(counter.counter_set_uid))},
    };
  }
  return records;
}

std::vector<std::string> record_changes(const Records& base, const Records& fresh) {
  std::vector<std::string> changes;
  for_each_pair(base, fresh, [&](const std::string& name, const Fields* before, const Fields* after) {
    if (before == nullptr || after == nullptr)
      return changes.push_back((before == nullptr ? "gained  " : "lost    ") + name);
    for_each_pair(*before, *after, [&](const std::string& field, const std::string* was, const std::string* is) {
      if (was != nullptr && is != nullptr && *was == *is) return;
      changes.push_back(fmt::format("changed {}: {} {} -> {}", name, field, was != nullptr ? *was : "none",
                                    is != nullptr ? *is : "none"));
    });
  });
  return changes;
}

}  // namespace

std::vector<std::string> directory_changes(const mock::Agent& base, const mock::Agent& fresh) {
  if (!base.has_own_counters() || !fresh.has_own_counters()) return {};
  const DirectoryIndex before(base.directory);
  const DirectoryIndex after(fresh.directory);
  const CounterNames names(before, after);
  return record_changes(records_of(before, names), records_of(after, names));
}

// The sum of a gauge's samples only says how long the run was, so absolute counters are compared by their mean.
std::map<std::string, CounterSum> counter_sums(const mock::Agent& agent, const mock::Agent& other) {
  using Kind = mock::Gap::Figures;
  const DirectoryIndex index(agent.directory);
  const CounterNames names(index, DirectoryIndex(other.directory));
  std::map<std::string, CounterSum> sums;
  const std::vector<script::CounterFigures> counters = script::counter_figures(agent);
  for (std::size_t i = 0; i < counters.size(); ++i) {
    const script::CounterFigures& counter = counters[i];
    const mock::Series& series = counter.names;
    if (counter.samples == 0) continue;
    const std::string name =
        i < index.counters().size() ? names.of(index.counters()[i], index) : series.category + '/' + series.label();
    const bool whole = static_cast<bool>(agent.trust(Kind::counter_sums, series.name, series.category));
    if (whole && !agent.trust(Kind::counter_totals, series.name, series.category))
      sums[name] = {"last", counter.last, whole};
    else if (series.counter_class == protocol::CounterClass::delta)
      sums[name] = {"total", counter.total, whole};
    else
      sums[name] = {"mean", counter.total / static_cast<long double>(counter.samples), whole};
  }
  return sums;
}

}  // namespace gatord::compare
