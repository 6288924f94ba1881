#include "server/script/judge.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "server/model/counter_identity.hpp"
#include "server/script/names.hpp"
#include "support/text/text.hpp"

namespace gatord::script {
namespace {

using mock::Agent;
using Figures = mock::Gap::Figures;
using protocol::excerpt;

/// One value that the condition is about.
struct Reading {
  std::string name;
  long double value = 0;
  std::string lack;   ///< Why there is no data, if there is none.
  std::string doubt;  ///< Why the value is known to be incomplete or meaningless, if it is.
};

struct Readings {
  std::vector<Reading> all;
  support::Failure failure;  ///< Why there is nothing to compare.
};

constexpr const char* saturated = "the total does not fit in 64 bits";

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
  if (timing.total_ns == UINT64_MAX && (measure == Measure::total || measure == Measure::mean))
    reading.doubt = saturated;
  return reading;
}

/// Keeps the first doubt.
void add_doubt(Reading& reading, const mock::Gap* gap) {
  if (gap != nullptr && reading.doubt.empty()) reading.doubt = gap->reason;
}

Readings with_gap(Readings readings, const mock::Gap* gap) {
  for (Reading& reading : readings.all) add_doubt(reading, gap);
  return readings;
}

Reading read_counter(const model::CounterFigures& counter, Measure measure, const Agent& agent) {
  const mock::Series& names = counter.names;
  Reading reading{names.label(), real(counter.samples)};
  if (counter.samples == 0) reading.lack = "no samples (it was not selected, or no capture came)";
  if (measure == Measure::total) reading.value = counter.total;
  if (measure == Measure::min) reading.value = counter.min;
  if (measure == Measure::max) reading.value = counter.max;
  if (measure == Measure::mean) reading.value = counter.total / real(std::max<std::uint64_t>(counter.samples, 1));
  if (measure == Measure::last) reading.value = counter.last;

  if (counter.changed_meaning && measure != Measure::count && measure != Measure::last)
    reading.doubt = "a later directory changed the counter's units or class (directory-changed)";
  if (counter.saturated && (measure == Measure::total || measure == Measure::mean)) reading.doubt = saturated;
  add_doubt(reading, agent.find_gap(Figures::counters, names.category, names.name));
  if (measure == Measure::total)
    add_doubt(reading, agent.find_gap(Figures::counter_totals, names.category, names.name));
  return reading;
}

std::string describe(const Reading& reading, const Condition& condition) {
  std::string text = !reading.lack.empty() ? reading.lack
                     : condition.is_duration
                         ? fmt::format("{} ({:.0f} ns)", support::format_ns(reading.value), reading.value)
                         : fmt::format("{:.{}g}", reading.value, reading.value == std::floor(reading.value) ? 21 : 14);
  if (reading.name != condition.name) text += " for " + excerpt(reading.name);
  return reading.doubt.empty() ? text : text + ", but " + reading.doubt;
}

bool passes(const Reading& reading, const Condition& condition) {
  const bool expects_nothing = condition.measure == Measure::count && condition.comparison == Comparison::equal;
  // What is missing could only make a count larger.
  const bool is_lower_bound = condition.measure == Measure::count && (condition.comparison == Comparison::greater ||
                                                                      condition.comparison == Comparison::at_least);
  return (reading.doubt.empty() || is_lower_bound) && (reading.lack.empty() || expects_nothing) &&
         holds(reading.value, condition.comparison, condition.value);
}

}  // namespace

/// Finds the values that a condition is about.
class Reader {
 public:
  Reader(Judge& judge, bool explains) : judge_(judge), explains_(explains) {}
  Readings read(const Condition& condition);

 private:
  Readings read_counters(const Condition& condition);
  Readings read_layers(const Condition& condition);
  template <class Record, class Read>
  Readings read_named(std::string_view noun, const std::string& pattern, const std::vector<Record>& records, Read read);
  std::string no_match(std::string_view noun, std::string_view pattern, const std::vector<std::string_view>& names) {
    return script::no_match(noun, pattern, names, explains_ && judge_.suggestions_left_-- > 0);
  }

  Judge& judge_;
  bool explains_;
};

Readings Reader::read_counters(const Condition& condition) {
  const Agent& agent = judge_.agent_;
  const auto& [counters, names, by_name] = judge_.counters(condition.core);
  std::vector<std::size_t> matches;
  for (auto [entry, end] = by_name.equal_range(condition.name); entry != end; ++entry) matches.push_back(entry->second);
  std::ranges::sort(matches);
  if (matches.empty()) matches = match_counters(condition.name, names);
  // Reports show a counter whose name is not unique with what tells it apart.
  for (std::size_t i = 0; matches.empty() && condition.name.ends_with(')') && i < counters.size(); ++i) {
    if (counters[i].names.label() == condition.name) matches.push_back(i);
  }
  if (matches.empty()) return {{}, no_match("counter", condition.name, bare_names(names))};
  if (condition.device) {
    std::vector<std::string_view> devices;
    devices.reserve(matches.size());
    for (const std::size_t match : matches) devices.emplace_back(counters[match].names.device);
    std::vector<std::size_t> on_device = match_names(*condition.device, devices);
    if (on_device.empty()) return {{}, no_match("device of that counter", *condition.device, devices)};
    for (std::size_t& position : on_device) position = matches[position];
    matches = std::move(on_device);
  }
  Readings readings;
  for (const std::size_t match : matches) {
    const model::CounterFigures& counter = counters[match];
    if (const std::uint32_t core = condition.core.value_or(0); core >= counter.cores)
      return {
          {},
          fmt::format("{} has no core {}: its last is {}", excerpt(counter.names.label()), core, counter.cores - 1)};
    readings.all.push_back(read_counter(counter, condition.measure, agent));
  }
  return readings;
}

template <class Record, class Read>
Readings Reader::read_named(std::string_view noun, const std::string& pattern, const std::vector<Record>& records,
                            Read read) {
  std::vector<std::string_view> names;
  names.reserve(records.size());
  for (const Record& record : records) names.emplace_back(record.name);
  Readings readings;
  for (const std::size_t position : match_names(pattern, names)) readings.all.push_back(read(records[position]));
  if (readings.all.empty()) readings.failure = no_match(noun, pattern, names);
  return readings;
}

Readings Reader::read_layers(const Condition& condition) {
  const Agent& agent = judge_.agent_;
  const auto read = [&](const mock::NamedTiming& layer) {
    Reading reading = read_timing(layer.name, layer.timing, condition.measure, "0 executions");
    const auto& incomplete = agent.timeline.incomplete_layers;
    if (const auto doubt = incomplete.find(layer.name); doubt != incomplete.end()) reading.doubt = doubt->second;
    return reading;
  };
  const auto& unnamed = agent.timeline.unnamed_layers;
  const auto all_unnamed = std::ranges::find(unnamed, support::lower(condition.name),
                                             [](const auto& layer) { return support::lower(layer.name); });
  Readings readings = all_unnamed != unnamed.end()
                          ? Readings{{read(*all_unnamed)}}
                          : read_named("layer", condition.name, agent.timeline.layers_by_name, read);
  // A layer that is missing could match too, and fail.
  const bool may_match_more =
      readings.all.empty() || all_unnamed != unnamed.end() ||
      (condition.name.find_first_of("*?") != std::string::npos && readings.all.front().name != condition.name);
  for (const mock::Gap* gap : {agent.find_gap(Figures::layers), agent.find_gap(Figures::layer_list)}) {
    if (gap != nullptr && may_match_more)
      return {{}, readings.failure.value_or("only some of the layers") + "; " + gap->reason};
  }
  return with_gap(std::move(readings), agent.find_gap(Figures::layers));
}

Readings Reader::read(const Condition& condition) {
  const Agent& agent = judge_.agent_;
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
      return read_counters(condition);
    case Subject::layer:
      return read_layers(condition);
    case Subject::inferences:
      if (const mock::Gap* gap = agent.find_gap(Figures::inference_times); gap != nullptr && condition.is_duration)
        return {{}, "no times: " + gap->reason};
      return with_gap({{read_timing("", agent.timeline.inferences, condition.measure, "0 inferences")}},
                      agent.find_gap(Figures::inferences));
    case Subject::jobs:
      return with_gap({{read_timing("", agent.jobs.durations, condition.measure, "0 jobs")}},
                      agent.find_gap(Figures::jobs));
    case Subject::captures:
      return {{{"", real(agent.capture_count), agent.capture_count == 0 ? "0 captures" : ""}}};
    case Subject::warnings:
      return {{{"", real(agent.warnings)}}};
    case Subject::gatord:
      if (agent.gatord.accepts) return {{{"", 0, "that it does"}}};
      return {{}, fmt::format("that gatord would drop it at byte {}: {}", agent.gatord.offset, agent.gatord.reason)};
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

const Judge::Counters& Judge::counters(std::optional<std::uint32_t> core) {
  constexpr std::size_t most_kept = 8;
  if (by_core_.size() == most_kept && !by_core_.contains(core)) by_core_.erase(std::prev(by_core_.end()));
  const auto [entry, is_new] = by_core_.try_emplace(core);
  Counters& counters = entry->second;
  if (!is_new) return counters;
  counters.figures = model::counter_figures(agent_, core);
  counters.by_name.reserve(counters.figures.size());
  for (const model::CounterFigures& counter : counters.figures) {
    counters.by_name.emplace(counter.names.name, counters.names.size());
    counters.names.push_back({counter.names.category, counter.names.name});
  }
  return counters;
}

bool Judge::holds(const Condition& condition) {
  const Readings readings = Reader(*this, false).read(condition);
  return !readings.failure &&
         std::ranges::all_of(readings.all, [&](const Reading& reading) { return passes(reading, condition); });
}

Judgement Judge::judge(const Condition& condition) {
  Readings readings = Reader(*this, true).read(condition);
  if (readings.failure) return {false, std::move(*readings.failure)};

  const auto passed = [&](const Reading& reading) { return passes(reading, condition); };
  Judgement judgement{std::ranges::all_of(readings.all, passed), {}};
  if (!judgement.passed) std::erase_if(readings.all, passed);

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
  Judge judge(agent);
  for (const Line& line : script.lines) {
    if (const Condition* condition = line.condition())
      results.push_back(expectation_of(line, agent.id, judge.judge(*condition)));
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
