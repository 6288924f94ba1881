#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "server/script/conditions/readings.hpp"

namespace gatord::script {
namespace {

constexpr const char* no_directory = "no valid counter directory";

void read_pace(const CounterFigures& counter, Measure measure, const mock::Agent& agent, Reading& reading) {
  CounterFigures::Stretch all;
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

mock::Gap::Figures figures_behind(Measure measure) {
  using enum Measure;
  using Figures = mock::Gap::Figures;
  if (measure == units || measure == counter_class) return Figures::counter_units;
  if (measure == total || measure == rate) return Figures::counter_totals;
  if (measure == mean) return Figures::counter_sums;
  return measure == min || measure == max ? Figures::counter_values : Figures::counters;
}

Reading read_one_counter(const CounterFigures& counter, Measure measure, const mock::Agent& agent) {
  using enum Measure;
  const mock::Series& names = counter.names;
  Reading reading{names.label(), real(counter.samples)};
  if (measure != cores) reading.add_doubt(agent.trust(figures_behind(measure), names.name, names.category));
  if (measure == min || measure == max || measure == mean || measure == last || measure == period)
    reading.add_doubt(agent.trust(mock::Gap::Figures::counter_samples, names.name, names.category));
  if (measure == units) reading.text = names.units;
  if (measure == counter_class) reading.text = name_of(names.counter_class);
  if (measure == cores) reading.value = counter.cores;
  if (measure == units || measure == counter_class || measure == cores) return reading;

  if (counter.samples == 0)
    reading.lack = counter.unselected.empty() ? "no samples (it was not selected, or no capture came)"
                                              : "no samples: it was not selected, because " + counter.unselected;
  if (measure == total) reading.value = counter.total;
  if (measure == min) reading.value = counter.min;
  if (measure == max) reading.value = counter.max;
  if (measure == mean) reading.value = counter.total / real(std::max<std::uint64_t>(counter.samples, 1));
  if (measure == last) reading.value = counter.last;
  if (measure == rate || measure == period) read_pace(counter, measure, agent, reading);
  return reading;
}

/// `index` is the source's place for the names of these records.
template <class Record, class Amount>
Readings read_records(Source& source, std::string_view noun, const Figure& figure, const std::vector<Record>& records,
                      std::optional<NameIndex>& index, Amount amount) {
  if (!source.agent.has_directory) return absent(no_directory);
  if (!index) {
    Names names;
    names.reserve(records.size());
    for (const Record& record : records) names.emplace_back(record.name);
    index.emplace(std::move(names));
  }
  Readings readings;
  for (const std::size_t position : index->find(figure.name))
    readings.all.push_back({records[position].name, real(amount(records[position]))});
  if (readings.all.empty()) return absent(source.no_match(noun, figure.name, index->names()));
  return readings;
}

}  // namespace

Readings read_counter(Source& source, const Figure& figure) {
  if (!source.agent.has_directory) return absent(no_directory);
  CounterIndex& index = source.counters();
  const std::shared_ptr<CounterIndex::Matches> named = index.find(figure.name);
  if (named->counters.empty()) return absent(source.no_match("counter", figure.name, index.names()));
  Positions matches;
  if (figure.device) {
    for (const std::size_t position : named->devices.find(*figure.device)) matches.push_back(named->counters[position]);
    if (matches.empty()) return {{}, source.no_match("device of that counter", *figure.device, named->devices.names())};
  } else {
    matches = named->counters;
  }
  Readings readings;
  for (const std::size_t match : matches) {
    const CounterFigures& counter = index.figures(match);
    if (const std::uint32_t core = figure.core.value_or(0); core >= counter.cores)
      return {{},
              fmt::format("{} has no core {}: its last is {}", protocol::excerpt(counter.names.label()), core,
                          counter.cores - 1)};
    if (figure.core)
      readings.all.push_back(
          read_one_counter(index.figures_on_core(match, *figure.core), figure.measure, source.agent));
    else
      readings.all.push_back(read_one_counter(counter, figure.measure, source.agent));
  }
  return readings;
}

Readings read_device(Source& source, const Figure& figure) {
  return read_records(source, "device", figure, source.agent.directory->devices, source.devices,
                      [](const auto& device) { return device.cores; });
}

Readings read_set(Source& source, const Figure& figure) {
  return read_records(source, "counter set", figure, source.agent.directory->counter_sets, source.counter_sets,
                      [](const auto& set) { return set.count; });
}

Readings read_category(Source& source, const Figure& figure) {
  return read_records(source, "category", figure, source.agent.directory->categories, source.categories,
                      [](const auto& category) { return category.counters.size(); });
}

}  // namespace gatord::script
