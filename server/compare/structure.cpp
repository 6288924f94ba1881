#include "server/compare/structure.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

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

using Backends = std::multiset<std::string>;

std::map<std::string, Backends> backends_by_layer(const mock::Agent& agent) {
  std::map<std::string, Backends> backends;
  for (const mock::Layer& layer : agent.timeline.layers) {
    if (!layer.backends.empty()) backends[layer.name].insert(layer.backends_text());
  }
  return backends;
}

}  // namespace

CounterNames::CounterNames(const DirectoryIndex& base, const DirectoryIndex& fresh) {
  for (const DirectoryIndex* index : {&base, &fresh}) {
    std::set<std::string> paths;
    for (const auto& entry : index->counters()) {
      const auto [path, is_new] = paths.insert(path_of(entry));
      if (!is_new) ambiguous_.insert(*path);
    }
  }
}

std::string CounterNames::of(const DirectoryIndex::Entry& entry, const DirectoryIndex& index) const {
  if (!ambiguous_.contains(path_of(entry))) return path_of(entry);
  return fmt::format("{} (device {}, set {})", path_of(entry), name_or_none(index.device(entry.counter->device_uid)),
                     name_or_none(index.counter_set(entry.counter->counter_set_uid)));
}

std::vector<std::string> directory_changes(const mock::Agent& base, const mock::Agent& fresh) {
  const DirectoryIndex before(base.directory);
  const DirectoryIndex after(fresh.directory);
  const CounterNames names(before, after);
  return record_changes(records_of(before, names), records_of(after, names));
}

std::vector<std::string> backend_changes(const mock::Agent& base, const mock::Agent& fresh) {
  const auto distinct = [](const Backends& backends) { return std::set(backends.begin(), backends.end()); };
  std::vector<std::string> changes;
  for_each_pair(backends_by_layer(base), backends_by_layer(fresh),
                [&](const std::string& name, const Backends* was, const Backends* is) {
                  if (was == nullptr || is == nullptr ||
                      (was->size() == is->size() ? *was == *is : distinct(*was) == distinct(*is)))
                    return;
                  changes.push_back(
                      fmt::format("layer {} moved from {} to {}", name, fmt::join(*was, ", "), fmt::join(*is, ", ")));
                });
  return changes;
}

}  // namespace gatord::compare
