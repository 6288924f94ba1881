#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "server/script/conditions/readings.hpp"

namespace gatord::script {
namespace {

constexpr const char* no_directory = "no valid counter directory";

void read_pace(const model::CounterFigures& counter, Measure measure, const mock::Agent& agent, Reading& reading) {
  model::CounterFigures::Stretch all;
  long double rate = 0;
  bool stands_still = false;
  for (const auto& [core, stretch] : counter.stretch_by_core) {
    all.gaps += stretch.gaps;
    all.ns += stretch.ns;
    stands_still |= stretch.ns == 0;
    if (stretch.ns > 0) rate += stretch.change * 1e9L / stretch.ns;
  }
  if (counter.samples == 0) return;
  if (all.gaps == 0)
    reading.lack = "only one sample";
  else if (stands_still || counter.time_went_back)
    reading.lack = "timestamps that do not advance";
  else if (is_untimed(agent.metadata))
    reading.lack = "timestamps that are record numbers";
  else
    reading.value = measure == Measure::rate ? rate : all.ns / real(all.gaps);
}

Reading read_one_counter(const model::CounterFigures& counter, Measure measure, const mock::Agent& agent) {
  using enum Measure;
  using Figures = mock::Gap::Figures;
  const mock::Series& names = counter.names;
  Reading reading{names.label(), real(counter.samples)};
  if (counter.changed_meaning && measure != count && measure != last && measure != period && measure != cores)
    reading.doubt = "a later directory changed the counter's units or class (directory-changed)";
  if (measure == units) reading.text = names.units;
  if (measure == counter_class) reading.text = name_of(names.counter_class);
  if (measure == cores) reading.value = counter.cores;
  if (measure == units || measure == counter_class || measure == cores) return reading;

  if (counter.samples == 0) reading.lack = "no samples (it was not selected, or no capture came)";
  if (measure == total) reading.value = counter.total;
  if (measure == min) reading.value = counter.min;
  if (measure == max) reading.value = counter.max;
  if (measure == mean) reading.value = counter.total / real(std::max<std::uint64_t>(counter.samples, 1));
  if (measure == last) reading.value = counter.last;
  if (measure == rate || measure == period) read_pace(counter, measure, agent, reading);

  const bool is_sum = measure == total || measure == rate;
  if (counter.saturated && (is_sum || measure == mean)) reading.doubt = saturated_total;
  reading.add_doubt(agent.find_gap(Figures::counters, names.category, names.name));
  if (is_sum) reading.add_doubt(agent.find_gap(Figures::counter_totals, names.category, names.name));
  return reading;
}

template <class Record, class Amount>
Readings read_records(Source& source, std::string_view noun, const Figure& figure, const std::vector<Record>& records,
                      Amount amount) {
  if (!source.agent.has_directory) return absent(no_directory);
  std::vector<std::string_view> names;
  names.reserve(records.size());
  for (const Record& record : records) names.emplace_back(record.name);
  Readings readings;
  for (const std::size_t position : match_names(figure.name, names))
    readings.all.push_back({records[position].name, real(amount(records[position]))});
  if (readings.all.empty()) return absent(source.no_match(noun, figure.name, names));
  return readings;
}

}  // namespace

const Source::Counters& Source::counters(std::optional<std::uint32_t> core) {
  constexpr std::size_t most_kept = 8;
  if (by_core_.size() == most_kept && !by_core_.contains(core)) by_core_.erase(std::prev(by_core_.end()));
  const auto [entry, is_new] = by_core_.try_emplace(core);
  Counters& counters = entry->second;
  if (!is_new) return counters;
  counters.figures = model::counter_figures(agent, core);
  counters.by_name.reserve(counters.figures.size());
  for (const model::CounterFigures& counter : counters.figures) {
    counters.by_name.emplace(counter.names.name, counters.names.size());
    counters.names.push_back({counter.names.category, counter.names.name});
  }
  return counters;
}

Readings read_counter(Source& source, const Figure& figure) {
  if (!source.agent.has_directory) return absent(no_directory);
  const auto& [counters, names, by_name] = source.counters(figure.core);
  std::vector<std::size_t> matches;
  for (auto [entry, end] = by_name.equal_range(figure.name); entry != end; ++entry) matches.push_back(entry->second);
  std::ranges::sort(matches);
  if (matches.empty()) matches = match_counters(figure.name, names);
  // Reports show a counter whose name is not unique with what tells it apart.
  for (std::size_t i = 0; matches.empty() && figure.name.ends_with(')') && i < counters.size(); ++i) {
    if (counters[i].names.label() == figure.name) matches.push_back(i);
  }
  if (matches.empty()) return absent(source.no_match("counter", figure.name, bare_names(names)));
  if (figure.device) {
    std::vector<std::string_view> devices;
    devices.reserve(matches.size());
    for (const std::size_t match : matches) devices.emplace_back(counters[match].names.device);
    std::vector<std::size_t> on_device = match_names(*figure.device, devices);
    if (on_device.empty()) return {{}, source.no_match("device of that counter", *figure.device, devices)};
    for (std::size_t& position : on_device) position = matches[position];
    matches = std::move(on_device);
  }
  Readings readings;
  for (const std::size_t match : matches) {
    const model::CounterFigures& counter = counters[match];
    if (const std::uint32_t core = figure.core.value_or(0); core >= counter.cores)
      return {{},
              fmt::format("{} has no core {}: its last is {}", protocol::excerpt(counter.names.label()), core,
                          counter.cores - 1)};
    readings.all.push_back(read_one_counter(counter, figure.measure, source.agent));
  }
  return readings;
}

Readings read_device(Source& source, const Figure& figure) {
  return read_records(source, "device", figure, source.agent.directory->devices,
                      [](const auto& device) { return device.cores; });
}

Readings read_set(Source& source, const Figure& figure) {
  return read_records(source, "counter set", figure, source.agent.directory->counter_sets,
                      [](const auto& set) { return set.count; });
}

Readings read_category(Source& source, const Figure& figure) {
  return read_records(source, "category", figure, source.agent.directory->categories,
                      [](const auto& category) { return category.counters.size(); });
}

}  // namespace gatord::script
