#include "server/script/judge.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "server/script/names.hpp"

namespace gatord::script {
namespace {

using mock::Agent;
using mock::Series;
using protocol::excerpt;

/// One value that the condition is about.
struct Reading {
  std::string name;
  long double value = 0;
  std::string lack;  ///< Why there is no data, if there is none.
};

struct Readings {
  std::vector<Reading> all;
  support::Failure failure;  ///< Why there is nothing to compare.
};

long double real(std::uint64_t number) { return static_cast<long double>(number); }

bool holds(long double seen, Comparison comparison, long double wanted) {
  // A multiplier such as 0.01 has no exact binary form. Whole numbers are compared exactly, however large.
  const bool whole = seen == std::floor(seen) && wanted == std::floor(wanted);
  const bool equal = whole ? seen == wanted : std::fabs(seen - wanted) <= 1e-14L * std::fabs(wanted);
  switch (comparison) {
    case Comparison::equal:
      return equal;
    case Comparison::not_equal:
      return !equal;
    case Comparison::less:
      return !equal && seen < wanted;
    case Comparison::at_most:
      return equal || seen < wanted;
    case Comparison::greater:
      return !equal && seen > wanted;
    case Comparison::at_least:
      break;
  }
  return equal || seen > wanted;
}

Reading read_timing(std::string name, const mock::Timing& timing, Measure measure, std::string_view lack) {
  Reading reading{std::move(name), real(timing.count), std::string(timing.count == 0 ? lack : "")};
  if (measure == Measure::total) reading.value = real(timing.total_ns);
  if (measure == Measure::mean) reading.value = timing.mean_ns();
  if (measure == Measure::min) reading.value = real(timing.min_ns);
  if (measure == Measure::p50) reading.value = real(timing.p50_ns);
  if (measure == Measure::p95) reading.value = real(timing.p95_ns);
  if (measure == Measure::p99) reading.value = real(timing.p99_ns);
  if (measure == Measure::max) reading.value = real(timing.max_ns);
  return reading;
}

Reading read_counter(const protocol::Counter& counter, const Condition& condition, const Agent& agent) {
  Series all{.multiplier = counter.multiplier};
  auto series = std::ranges::lower_bound(agent.series, counter.uid, {}, &Series::uid);
  for (; series != agent.series.end() && series->uid <= counter.max_uid; ++series) {
    if (series->replaced || condition.core.value_or(series->core) != series->core) continue;
    all.samples += series->samples;
    all.raw_sum += series->raw_sum;
    all.raw_min = std::min(all.raw_min, series->raw_min);
    all.raw_max = std::max(all.raw_max, series->raw_max);
    if (series->last_capture >= all.last_capture) all.raw_last = series->raw_last;
    all.last_capture = std::max(all.last_capture, series->last_capture);
  }
  if (all.samples == 0) return {counter.name, 0, "no samples (it was not selected, or no capture came)"};
  switch (condition.measure) {
    case Measure::total:
      return {counter.name, real(all.raw_sum) * counter.multiplier};
    case Measure::min:
      return {counter.name, all.min()};
    case Measure::max:
      return {counter.name, all.max()};
    case Measure::mean:
      return {counter.name, all.mean()};
    case Measure::last:
      return {counter.name, all.last()};
    default:
      return {counter.name, real(all.samples)};
  }
}

Readings read_counters(const Condition& condition, const Agent& agent) {
  const protocol::DirectoryIndex directory(agent.directory);
  const std::vector<CounterEntry> entries = match_counters(condition.name, directory);
  if (entries.empty()) return {{}, no_counter_matches(condition.name, directory)};
  Readings readings;
  for (const CounterEntry& entry : entries) {
    if (const std::uint32_t core = condition.core.value_or(0); core >= entry.counter->cores()) {
      return {{},
              fmt::format("{} has no core {}: its last is {}", excerpt(entry.counter->name), core,
                          entry.counter->cores() - 1)};
    }
    readings.all.push_back(read_counter(*entry.counter, condition, agent));
  }
  return readings;
}

template <class Record, class Read>
Readings read_named(std::string_view noun, const std::string& pattern, const std::vector<Record>& records, Read read) {
  std::vector<std::string_view> names;
  names.reserve(records.size());
  for (const Record& record : records) names.emplace_back(record.name);
  Readings readings;
  for (const std::size_t position : match_names(pattern, names)) readings.all.push_back(read(records[position]));
  if (readings.all.empty()) readings.failure = no_match(noun, pattern, names);
  return readings;
}

Readings read(const Condition& condition, const Agent& agent) {
  const bool about_timeline = condition.subject == Subject::layer || condition.subject == Subject::inferences;
  if (about_timeline && agent.timeline.packets == 0)
    return {{}, "no timeline (use run --preload, set m_TimelineEnabled in the application, or use ENABLE)"};
  if (condition.subject == Subject::layer && agent.timeline.networks.empty() && agent.timeline.layers.empty())
    return {{}, "a timeline that never described a network"};
  if (!about_timeline && !condition.name.empty() && !agent.has_directory) return {{}, "no valid counter directory"};

  const protocol::Directory& directory = *agent.directory;
  const std::string& name = condition.name;
  switch (condition.subject) {
    case Subject::counter:
      return read_counters(condition, agent);
    case Subject::layer:
      return read_named("layer", name, agent.timeline.layers_by_name, [&](const mock::NamedTiming& layer) {
        return read_timing(layer.name, layer.timing, condition.measure, "0 executions");
      });
    case Subject::inferences:
      return {{read_timing("", agent.timeline.inferences, condition.measure, "0 inferences")}};
    case Subject::jobs:
      return {{read_timing("", agent.jobs.durations, condition.measure, "0 jobs")}};
    case Subject::captures:
      return {{{"", real(agent.capture_count), agent.capture_count == 0 ? "0 captures" : ""}}};
    case Subject::warnings:
      return {{{"", real(agent.warnings)}}};
    case Subject::device:
      return read_named("device", name, directory.devices, [](const auto& device) {
        return Reading{device.name, real(device.cores)};
      });
    case Subject::set:
      return read_named("counter set", name, directory.counter_sets, [](const auto& set) {
        return Reading{set.name, real(set.count)};
      });
    case Subject::category:
      break;
  }
  return read_named("category", name, directory.categories, [](const auto& category) {
    return Reading{category.name, real(category.counters.size())};
  });
}

std::string describe(const Reading& reading, const Condition& condition) {
  std::string text = !reading.lack.empty() ? reading.lack
                     : condition.is_duration
                         ? fmt::format("{} ({:.0f} ns)", support::format_ns(reading.value), reading.value)
                         : fmt::format("{:.{}g}", reading.value, reading.value == std::floor(reading.value) ? 21 : 14);
  return reading.name == condition.name ? text : fmt::format("{} for {}", text, excerpt(reading.name));
}

}  // namespace

Judgement judge(const Condition& condition, const Agent& agent) {
  Readings readings = read(condition, agent);
  if (readings.failure) return {false, std::move(*readings.failure)};

  const bool expects_nothing = condition.measure == Measure::count && condition.comparison == Comparison::equal;
  const auto passes = [&](const Reading& reading) {
    return (reading.lack.empty() || expects_nothing) && holds(reading.value, condition.comparison, condition.value);
  };
  Judgement judgement{std::ranges::all_of(readings.all, passes), {}};
  if (!judgement.passed) std::erase_if(readings.all, passes);

  constexpr std::size_t most_shown = 4;
  for (std::size_t i = 0; i < std::min(readings.all.size(), most_shown); ++i) {
    judgement.seen.append(i == 0 ? "" : ", ").append(describe(readings.all[i], condition));
  }
  if (readings.all.size() > most_shown) judgement.seen += fmt::format(" and {} more", readings.all.size() - most_shown);
  return judgement;
}

mock::Expectation expectation_of(const Line& line, mock::AgentId agent, Judgement judgement) {
  const Condition* condition = line.condition();
  return {agent,
          line.number,
          line.text,
          judgement.passed,
          condition != nullptr ? condition->expected : "counters to select",
          std::move(judgement.seen)};
}

std::vector<mock::Expectation> judge_all(const Script& script, const Agent& agent) {
  std::vector<mock::Expectation> results;
  for (const Line& line : script.lines) {
    if (const Condition* condition = line.condition())
      results.push_back(expectation_of(line, agent.id, judge(*condition, agent)));
  }
  return results;
}

std::vector<mock::Expectation> fail_all(const Script& script) {
  std::vector<mock::Expectation> results;
  for (const Line& line : script.lines) {
    if (line.condition() != nullptr) results.push_back(expectation_of(line, 0, {false, "no agent connected"}));
  }
  return results;
}

}  // namespace gatord::script
