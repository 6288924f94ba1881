#include <algorithm>
#include <functional>
#include <set>
#include <span>

#include <fmt/format.h>

#include "server/conform/case.hpp"
#include "server/conform/steps.hpp"

namespace gatord::conform {
namespace {

using namespace std::chrono_literals;
using support::format_duration;

constexpr std::uint32_t timed_period_us = 60'000;

double ratio_of(Duration part, Duration whole) {
  return static_cast<double>(part.count()) / static_cast<double>(whole.count());
}

/// A busy machine can distort a short measurement, so it is made again over longer times before it counts as failed.
/// `measure` gets the captures, and whether this attempt is the last.
template <class Measure>
void try_with_more_captures(Probe& probe, const Echo& echo, Measure measure) {
  constexpr std::size_t attempts = 3;
  // The first capture can be from before the selection, or come at once.
  constexpr std::size_t passed_over = 2;
  std::size_t count = echo.period() > 200ms ? 3 : 8;
  for (std::size_t attempt = 1, begin = passed_over;; ++attempt, begin += count, count *= 2) {
    const std::vector<Message> captures = await_captures(probe, echo, echo.selection.uids.front(), begin + count + 1);
    try {
      return measure(std::span(captures).subspan(begin), attempt == attempts);
    } catch (const Failed&) {
      if (attempt == attempts) throw;
    }
  }
}

Duration longest_gap(std::span<const Message> captures) {
  Duration longest{};
  for (std::size_t i = 1; i < captures.size(); ++i)
    longest = std::max<Duration>(longest, captures[i].time - captures[i - 1].time);
  return longest;
}

void require_period(Probe& probe, std::uint32_t period_us) {
  const Echo echo = start_captures(probe, period_us, selectable_uids(probe));
  require_no_shorter_period(echo, period_us);
  try_with_more_captures(probe, echo, [&](std::span<const Message> captures, bool is_last_attempt) {
    const auto require_mean = [&](Duration total, std::size_t gaps) {
      const Duration mean = total / static_cast<Duration::rep>(gaps);
      if (const double ratio = ratio_of(mean, echo.period()); ratio < 0.75 || ratio > 1.35) {
        throw Failed(fmt::format("a capture every {}, from 25% sooner to 35% later", format_duration(echo.period())),
                     fmt::format("one every {}, over {} captures", format_duration(mean), gaps));
      }
    };
    const Duration total = captures.back().time - captures.front().time;
    require_mean(total, captures.size() - 1);
    // One hold-up can make a period that is too short look right.
    if (!is_last_attempt) require_mean(total - longest_gap(captures), captures.size() - 2);
  });
}

void keeps_echoed_period(Probe& probe) { require_period(probe, timed_period_us); }

void follows_new_period(Probe& probe) {
  require_answers(probe);
  require_period(probe, 2 * timed_period_us);
}

void grants_the_period(Probe& probe) {
  for (const std::uint32_t period_us : {100'000U, usual_period_us}) {
    const Echo echo = start_captures(probe, period_us, selectable_uids(probe));
    if (echo.selection.period_us > period_us * 11 / 10)
      throw Failed(fmt::format("an echo of {} us", period_us), echo.text());
  }
}

void timestamps_advance(Probe& probe) {
  constexpr std::size_t count = 6;
  const Echo echo = start_captures(probe, 2 * usual_period_us, selectable_uids(probe));
  // Each category can have a clock of its own.
  std::set<const protocol::Category*> tried;
  for (const protocol::Uid uid : echo.selection.uids) {
    const auto* entry = probe.directory().counter(uid);
    if (entry == nullptr || tried.contains(entry->category)) continue;
    tried.insert(entry->category);
    const std::vector<Message> captures = await_captures(probe, echo, uid, count);
    const auto back = std::ranges::adjacent_find(captures, std::greater(), &Message::number);
    const std::string expected = fmt::format("timestamps of UID {} that advance", uid);
    if (back != captures.end())
      throw Failed(expected, fmt::format("{} after {}", std::next(back)->number, back->number));
    if (captures.front().number == captures.back().number)
      throw Failed(expected, fmt::format("{} in {} captures", captures.back().number, count));
  }
}

void timestamps_count_nanoseconds(Probe& probe) {
  const Echo echo = start_captures(probe, timed_period_us, selectable_uids(probe));
  try_with_more_captures(probe, echo, [](std::span<const Message> captures, bool /*is_last_attempt*/) {
    const Message& first = captures.front();
    const Message& last = captures.back();
    const Duration passed = last.time - first.time;
    const Duration stamped(static_cast<Duration::rep>(last.number - first.number));
    if (const double ratio = ratio_of(stamped, passed); !(ratio > 0.7 && ratio < 1.4))
      throw Failed(fmt::format("timestamps that advance by about {} in {}", passed.count(), format_duration(passed)),
                   fmt::format("an advance of {}", stamped.count()));
  });
}

void timestamps_are_on_raw_clock(Probe& probe) {
  constexpr std::uint64_t tolerance_ns = 1'000'000'000;
  const std::optional<std::uint64_t> before = probe.link().agent_clock_ns();
  if (!before) throw Skipped("the agent may be on another machine");
  const Echo echo = start_captures(probe, usual_period_us, selectable_uids(probe));
  const std::uint64_t timestamp = await_captures(probe, echo, echo.selection.uids.front(), 3).back().number;
  const std::uint64_t after = probe.link().agent_clock_ns().value_or(0);
  if (timestamp + tolerance_ns < *before || timestamp > after + tolerance_ns)
    throw Failed(fmt::format("a timestamp near {}", after), std::to_string(timestamp));
}

}  // namespace

std::vector<Case> timing_cases() {
  return {
      {"period.echoed", Level::must,
       "Captures come at the period that was echoed, from 25% sooner to 35% later on average.", keeps_echoed_period,
       needs_captures},
      {"period.change", Level::must, "A new period takes effect while captures are running.", follows_new_period,
       needs_captures},
      {"period.granted", Level::should, "A period of 10 ms or more is not raised.", grants_the_period, needs_echoes},
      {"timestamps.advance", Level::must, "The timestamps of a counter advance, and never go back.", timestamps_advance,
       needs_captures},
      {"timestamps.nanoseconds", Level::must, "Timestamps count nanoseconds.", timestamps_count_nanoseconds,
       needs_captures},
      {"timestamps.clock", Level::should, "Timestamps are on CLOCK_MONOTONIC_RAW.", timestamps_are_on_raw_clock,
       needs_captures},
  };
}

}  // namespace gatord::conform
