#include "server/script/judge.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include <fmt/format.h>

#include "server/script/conditions/subjects.hpp"
#include "server/script/names.hpp"
#include "server/script/plan.hpp"

namespace gatord::script {
namespace {

using mock::Agent;
using protocol::excerpt;

bool is_equal(const Reading& seen, const Reading& wanted, const Condition& condition) {
  if (condition.figure.kind == Kind::text) {
    // "mW" and "MW" are different units.
    return condition.figure.measure == Measure::units || condition.other
               ? seen.text == wanted.text
               : !match_names(wanted.text, {seen.text}).empty();
  }
  const long double tolerance = condition.tolerance * (condition.tolerance_is_relative ? std::fabs(wanted.value) : 1);
  // A multiplier such as 0.01 has no exact binary form. Whole numbers are compared exactly, however large.
  const bool whole = seen.value == std::floor(seen.value) && wanted.value == std::floor(wanted.value) &&
                     !condition.tolerance_is_relative;
  return std::fabs(seen.value - wanted.value) <= tolerance + (whole ? 0 : 1e-14L * std::fabs(wanted.value));
}

bool compare(const Reading& seen, const Reading& wanted, const Condition& condition) {
  const bool equal = is_equal(seen, wanted, condition);
  switch (condition.comparison) {
    case Comparison::equal:
      return equal;
    case Comparison::not_equal:
      return !equal;
    case Comparison::less:
      return !equal && seen.value < wanted.value;
    case Comparison::at_most:
      return equal || seen.value < wanted.value;
    case Comparison::greater:
      return !equal && seen.value > wanted.value;
    case Comparison::at_least:
      break;
  }
  return equal || seen.value > wanted.value;
}

bool passes(const Reading& seen, const Reading& wanted, const Condition& condition) {
  const bool is_count = condition.figure.measure == Measure::count || condition.figure.measure == Measure::members;
  const bool expects_nothing = is_count && condition.comparison == Comparison::equal && wanted.value == 0;
  // What is missing could only make a count larger.
  const bool is_lower_bound = is_count && condition.comparison >= Comparison::greater && !seen.may_be_too_high;
  return (seen.doubt.empty() || is_lower_bound) && (seen.lack.empty() || expects_nothing) && wanted.doubt.empty() &&
         wanted.lack.empty() && compare(seen, wanted, condition);
}

std::string value_text(const Reading& reading, Kind kind) {
  const long double value = reading.value;
  switch (kind) {
    case Kind::time:
      return fmt::format("{} ({:.0f} ns)", support::format_ns(value), value);
    case Kind::size:
      return fmt::format("{} ({:.0f} bytes)", support::format_size(value), value);
    case Kind::share:
      return support::format_number(100 * value) + '%';
    case Kind::text:
      return excerpt(reading.text);
    case Kind::claim:
      return reading.text;
    case Kind::number:
      break;
  }
  return fmt::format("{:.{}g}", value, value == std::floor(value) ? 21 : 14);
}

/// Whether a reading passes against each of the other side's. Layers that are in several networks are compared within
/// each.
bool passes_all(const Reading& seen, const std::vector<Reading>& wanted, const Condition& condition) {
  const bool has_partner = seen.network != 0 && std::ranges::count(wanted, seen.network, &Reading::network) > 0;
  return std::ranges::all_of(wanted, [&](const Reading& other) {
    const bool is_elsewhere = has_partner && other.network != 0 && other.network != seen.network;
    return is_elsewhere || passes(seen, other, condition);
  });
}

constexpr std::size_t most_readings_shown = 8;

/// `readings` has at least the first ones, of `count` in all.
std::string describe(std::span<const Reading> readings, std::size_t count, const Figure& figure) {
  std::string text;
  for (const Reading& reading : readings.first(std::min(count, most_readings_shown))) {
    text.append(text.empty() ? "" : ", ")
        .append(reading.lack.empty() ? value_text(reading, figure.kind) : reading.lack);
    if (reading.name != figure.name) text += " for " + excerpt(reading.name);
    text += reading.place;
    if (reading.network != 0) text += fmt::format(" in network {}", reading.network);
    if (!reading.details.empty()) text += " (" + reading.details + ')';
    if (!reading.doubt.empty()) text += ", but " + reading.doubt;
  }
  return count > most_readings_shown ? fmt::format("{} and {} more", text, count - most_readings_shown) : text;
}

}  // namespace

bool is_about_run(const Condition& condition) { return condition.figure.subject->read == nullptr; }

bool counts_agents(const Condition& condition) {
  return is_about_run(condition) && condition.figure.measure == Measure::count;
}

Judgement judge_program_memory(const Condition& condition, const std::optional<mock::ProgramMemory>& memory) {
  if (!memory) return {false, "no such figure, since it is known only once a program under run has ended"};
  const Reading seen{.value = real(memory->bytes)};
  const bool holds = compare(seen, {.value = condition.value}, condition);
  if (!memory->is_lower_bound) return {holds, value_text(seen, Kind::size)};
  const bool holds_for_more =
      condition.comparison == Comparison::greater || condition.comparison == Comparison::at_least;
  constexpr const char* why = " or more: a process hid its children's memory by ignoring SIGCHLD, or by still running";
  return {holds && holds_for_more, value_text(seen, Kind::size) + why};
}

Judgement judge_agent_count(const Condition& condition, std::uint64_t count) {
  return {compare({.value = real(count)}, {.value = condition.value}, condition), std::to_string(count)};
}

Role::Set roles_for(const Condition& condition) {
  if (is_about_run(condition)) return 0;
  return condition.figure.subject->roles & (condition.other ? condition.other->subject->roles : Role::any);
}

bool applies(const Condition& condition, const Agent& agent) { return (roles_for(condition) & Role::of(agent)) != 0; }

Readings Judge::read(const Figure& figure, std::uint32_t warmup) {
  source_.warmup = warmup;
  source_.is_bound = false;
  source_.is_equation = false;
  source_.explains = false;
  return *read_once(figure);
}

std::shared_ptr<const Readings> Judge::read_once(const Figure& figure) {
  Question question{figure.subject, figure.name,      figure.core,         figure.device,
                    figure.network, figure.spans,     figure.measure,      figure.percent,
                    source_.warmup, source_.is_bound, source_.is_equation, source_.explains};
  if (auto known = readings_.find(question)) return known;
  Readings readings = figure.subject->read(source_, figure);
  const std::size_t size = size_of_question + readings.all.size();
  return readings_.keep(std::move(question), std::move(readings), size);
}

Judgement Judge::judge(const Condition& condition, bool explains) {
  if (counts_agents(condition)) return judge_agent_count(condition, 1);
  if (is_about_run(condition)) return judge_program_memory(condition, std::nullopt);
  if (!applies(condition, source_.agent))
    return {false, fmt::format("an agent of the {} protocol, which has no such figure", name_of(source_.agent.speaks)),
            true};
  source_.warmup = condition.warmup.value_or(source_.agent.warmup);
  source_.is_bound = !condition.other;
  source_.is_equation = condition.comparison <= Comparison::not_equal;
  source_.explains = explains;
  const std::shared_ptr<const Readings> seen = read_once(condition.figure);
  const std::shared_ptr<const Readings> wanted =
      condition.other
          ? read_once(*condition.other)
          : std::make_shared<const Readings>(Readings{{{.value = condition.value, .text = condition.text}}});
  if (seen->failure) return {false, *seen->failure, seen->is_absent};
  if (wanted->failure) return {false, *wanted->failure, wanted->is_absent};
  if (constexpr std::size_t most = 256; wanted->all.size() > most)
    return {false, fmt::format("more than {} matches on the right side", most)};

  if (condition.figure.measure == Measure::backend && !condition.other) {
    if (support::Failure failure = misspelt_backend(source_, condition.text)) return {false, std::move(*failure)};
  }

  std::vector<Reading> first_failures;
  std::size_t failures = 0;
  for (const Reading& reading : seen->all) {
    if (passes_all(reading, wanted->all, condition)) continue;
    ++failures;
    if (!explains) break;
    if (failures <= most_readings_shown) first_failures.push_back(reading);
  }
  Judgement judgement{failures == 0, {}, failures > 0 && seen->is_absent};
  if (!explains) return judgement;
  judgement.seen = judgement.passed ? describe(seen->all, seen->all.size(), condition.figure)
                                    : describe(first_failures, failures, condition.figure);
  if (condition.other) judgement.seen += ", against " + describe(wanted->all, wanted->all.size(), *condition.other);
  return judgement;
}

mock::Expectation expectation_of(const Line& line, mock::AgentId agent, Judgement judgement) {
  const Condition* condition = line.condition();
  return {agent,
          line.number,
          std::string(line.text),
          judgement.passed,
          condition != nullptr ? condition->expected : "counters to select",
          std::move(judgement.seen),
          judgement.is_absent};
}

std::vector<mock::Expectation> judge_all(const Script& script, const Agent& agent) {
  std::vector<mock::Expectation> results;
  Judge judge(agent);
  const Plan plan(script, agent.metadata, agent.speaks, agent.captured);
  TargetResolver resolver(agent.directory);
  results.reserve(plan.count_conditions(script));
  for (const Outline& outline : script.lines.outlines()) {
    if (!plan.has(outline) || !(outline.has_condition() || outline.has_names)) continue;
    const Line line = script.lines.parse(outline);
    if (const Condition* condition = line.condition())
      results.push_back(expectation_of(line, agent.id, judge.judge(*condition)));
    else if (support::Failure failure = resolver.resolve(*targets_of(line.command)).failure)
      results.push_back(expectation_of(line, agent.id, {false, std::move(*failure)}));
  }
  return results;
}

}  // namespace gatord::script
