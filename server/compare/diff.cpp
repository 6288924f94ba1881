#include "server/compare/diff.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/format.h>

#include "gatord/protocol/directory_index.hpp"
#include "server/model/counter_identity.hpp"
#include "support/terminal/table.hpp"
#include "support/text/units.hpp"

namespace gatord::compare {
namespace {

using mock::Agent;
using protocol::DirectoryIndex;
using std::to_string;
using support::Table;

using Fields = std::map<std::string, std::string>;
using Records = std::map<std::string, Fields>;

struct Figure {
  long double value = 0;
  bool is_time = false;
  bool whole = true;  ///< Otherwise it cannot be compared.
};
/// By name and measure.
using Figures = std::map<std::pair<std::string, std::string>, Figure>;

template <class Record>
std::string name_or_none(const Record* record) {
  return record != nullptr ? protocol::excerpt(record->name) : "none";
}

/// Names counters as "category/name", and adds the device and set where either recording needs them to tell two apart.
class CounterNames {
 public:
  CounterNames(const DirectoryIndex& base, const DirectoryIndex& fresh) {
    for (const DirectoryIndex* index : {&base, &fresh}) {
      std::map<std::string, int> uses;
      for (const auto& entry : index->counters()) ambiguous_[path(entry)] |= ++uses[path(entry)] > 1;
    }
  }

  [[nodiscard]] std::string of(const DirectoryIndex::Entry& entry, const DirectoryIndex& index) const {
    if (!ambiguous_.at(path(entry))) return path(entry);
    return fmt::format("{} (device {}, set {})", path(entry), name_or_none(index.device(entry.counter->device_uid)),
                       name_or_none(index.counter_set(entry.counter->counter_set_uid)));
  }

 private:
  static std::string path(const DirectoryIndex::Entry& entry) {
    return entry.category->name + '/' + entry.counter->name;
  }
  std::map<std::string, bool> ambiguous_;
};

Records records_of(const DirectoryIndex& index, const CounterNames& names) {
  Records records;
  const auto add_named = [&](const std::string& name, const char* field, std::uint16_t value) {
    // Devices and sets may share a name. Their values are listed together, in an order that no UID decides.
    Fields& fields = records[name];
    std::string key = field;
    for (int n = 2; fields.contains(key); ++n) key = fmt::format("{} of number {}", field, n);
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

/// Calls `visit` with each key of either map, and its two values or nulls.
template <class Map, class Visit>
void for_each_pair(const Map& base, const Map& fresh, Visit visit) {
  using Value = const typename Map::mapped_type*;
  std::map<typename Map::key_type, std::pair<Value, Value>> pairs;
  for (const auto& [key, value] : base) pairs[key].first = &value;
  for (const auto& [key, value] : fresh) pairs[key].second = &value;
  for (const auto& [key, pair] : pairs) visit(key, pair.first, pair.second);
}

std::vector<std::string> directory_changes(const Records& base, const Records& fresh) {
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

/// The sum of a gauge's samples only says how long the run was, so absolute counters are compared by their mean.
Figures counter_figures(const Agent& agent, const DirectoryIndex& index, const CounterNames& names) {
  using Kind = mock::Gap::Figures;
  Figures figures;
  const std::vector<model::CounterFigures> counters = model::counter_figures(agent);
  for (std::size_t i = 0; i < counters.size(); ++i) {
    const model::CounterFigures& counter = counters[i];
    const mock::Series& series = counter.names;
    if (counter.samples == 0) continue;
    const std::string name =
        i < index.counters().size() ? names.of(index.counters()[i], index) : series.category + '/' + series.label();
    const bool whole = !counter.saturated && !counter.changed_meaning &&
                       agent.find_gap(Kind::counters, series.category, series.name) == nullptr;
    if (agent.find_gap(Kind::counter_totals, series.category, series.name) != nullptr)
      figures[{name, "last"}] = {counter.last, false, whole};
    else if (series.counter_class == protocol::CounterClass::delta)
      figures[{name, "total"}] = {counter.total, false, whole};
    else
      figures[{name, "mean"}] = {counter.total / static_cast<long double>(counter.samples), false, whole};
  }
  return figures;
}

Figures timeline_figures(const Agent& agent) {
  using Kind = mock::Gap::Figures;
  const auto whole = [&](Kind kind) { return agent.find_gap(kind) == nullptr; };
  Figures figures;
  const auto add = [&](const std::string& name, const mock::Timing& timing, bool counted, bool timed) {
    if (timing.count == 0) return;
    figures[{name, "count"}] = {static_cast<long double>(timing.count), false, counted};
    figures[{name, "mean time"}] = {timing.mean_ns(), true, counted && timed && timing.total_ns != UINT64_MAX};
  };
  add("inferences", agent.timeline.inferences, whole(Kind::inferences), whole(Kind::inference_times));
  for (const mock::NamedTiming& layer : agent.timeline.layers_by_name)
    add("layer " + layer.name, layer.timing,
        whole(Kind::layers) && !agent.timeline.incomplete_layers.contains(layer.name), true);
  if (!whole(Kind::layers) || !whole(Kind::layer_list)) figures[{"layers", "list"}] = {0, false, false};
  return figures;
}

std::string figure_text(const Figure* figure) {
  if (figure == nullptr) return "-";
  if (!figure->whole) return "?";
  return figure->is_time ? support::format_ns(figure->value) : support::format_number(figure->value);
}

void compare_figures(std::string_view title, const Figures& base, const Figures& fresh, Tolerances tolerances,
                     const Terminal& terminal, Difference& difference) {
  Table table(
      {{"Name"}, {"Measure"}, {"Base", Table::number}, {"New", Table::number}, {"Change", Table::number}, {"Verdict"}},
      2);
  for_each_pair(base, fresh, [&](const auto& key, const Figure* was, const Figure* is) {
    std::string change = was == nullptr ? "gained" : "lost";
    bool past = true;
    if ((was != nullptr && !was->whole) || (is != nullptr && !is->whole)) {
      change = "not known";
    } else if (was != nullptr && is != nullptr) {
      const long double step = is->value - was->value;
      // The slack keeps a change of exactly the tolerance inside it.
      past = std::fabs(step) * 100 >
             (was->is_time ? tolerances.times : tolerances.counters) * std::fabs(was->value) * (1 + 1e-12L);
      change = step == 0         ? "none"
               : was->value == 0 ? "from 0"
                                 : fmt::format("{:+.2f}%", static_cast<double>(100 * step / std::fabs(was->value)));
    }
    difference.past_tolerance += past ? 1 : 0;
    table.add({key.first, key.second, figure_text(was), figure_text(is), change, past ? "PAST TOLERANCE" : ""});
  });
  if (!table.empty()) difference.text += terminal.title(title) + table.render(terminal);
}

}  // namespace

Difference diff(const Agent& base, const Agent& fresh, Tolerances tolerances, const Terminal& terminal) {
  const DirectoryIndex before(base.directory);
  const DirectoryIndex after(fresh.directory);
  const CounterNames names(before, after);
  const std::vector<std::string> changes = directory_changes(records_of(before, names), records_of(after, names));

  Difference difference{
      terminal.paragraph(changes.empty() ? "Directory: the same" : "Directory", 0, support::Ink::bold), changes.size()};
  for (const std::string& change : changes) difference.text += terminal.paragraph(change, 2);
  compare_figures("Counters", counter_figures(base, before, names), counter_figures(fresh, after, names), tolerances,
                  terminal, difference);
  compare_figures("Timeline", timeline_figures(base), timeline_figures(fresh), tolerances, terminal, difference);
  return difference;
}

}  // namespace gatord::compare
