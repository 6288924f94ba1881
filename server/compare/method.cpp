#include "server/compare/method.hpp"

#include <cstdint>
#include <map>
#include <sstream>

#include "server/compare/gate/gate.hpp"

namespace gatord::compare {
namespace {

/// See protocol/preload/clock_contract.hpp.
struct Habits {
  std::uint64_t readings = 0;
  bool has_device = false;
  bool relies_on_others = false;
  std::int64_t work_ns = 0;
  std::int64_t help_ns = 0;
  std::int64_t sleep_ns = 0;
};

std::map<std::uint32_t, Habits> habits_by_process(std::string_view text) {
  std::map<std::uint32_t, Habits> all;
  std::istringstream lines{std::string(text)};
  std::uint32_t pid = 0;
  for (Habits one; lines >> pid >> one.readings >> one.has_device >> one.relies_on_others >> one.work_ns >>
                   one.help_ns >> one.sleep_ns;)
    all[pid] = one;
  return all;
}

/// Each thread has a clock of its own, so a span must be known to begin and end on one thread.
bool can_set_clock(const mock::Agent& agent, const Habits& habits) {
  std::uint64_t timestamps = 1;
  for (const mock::Layer& layer : agent.timeline.layers) timestamps += layer.executions.count;
  for (const mock::NamedTiming& span : agent.timeline.other_spans) timestamps += span.timing.count;
  const bool is_known = agent.preparation != nullptr || agent.speaks == mock::Protocol::annotate;
  return is_known && habits.readings >= timestamps;
}

std::string other_backend(const mock::Agent& agent) {
  for (const mock::Layer& layer : agent.timeline.layers) {
    for (const std::string& backend : layer.backends) {
      if (backend != "CpuRef" && backend != "CpuAcc") return backend;
    }
  }
  return {};
}

Method method_for(const mock::Agent& agent, const Habits& habits) {
  if (!can_set_clock(agent, habits)) return {false, false, "a program has a clock that cannot be set"};
  // On one core, a layer that has lost its threads would take no longer.
  if (agent.annotations.threads > 1 || habits.help_ns > (habits.work_ns + habits.sleep_ns) / 100)
    return {false, false, "a program works on several threads"};
  if (habits.relies_on_others) return {false, false, "a program has child processes, or polls"};
  if (const std::string backend = other_backend(agent); !backend.empty())
    return {true, false, "a program uses " + backend};
  if (habits.has_device) return {true, false, "a program has a device open"};
  if (habits.sleep_ns > habits.work_ns / 20) return {true, false, "a program waits, as for a device"};
  return {true, true};
}

}  // namespace

std::string Method::name() const { return is_at_once ? "at once on one core" : "in turns"; }
std::string Method::clock() const { return sets_clock ? "without preemption" : wall_clock; }

Method choose_method(const Runs& runs, std::string_view habits) {
  std::map<std::uint32_t, Habits> processes = habits_by_process(habits);
  Method safest{true, true};
  for (const Run* run : runs) {
    const Method method = method_for(run->agent, processes[run->agent.metadata.pid]);
    if (std::pair(method.sets_clock, method.is_at_once) < std::pair(safest.sets_clock, safest.is_at_once))
      safest = method;
  }
  return safest;
}

}  // namespace gatord::compare
