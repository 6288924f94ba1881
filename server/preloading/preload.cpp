#include "server/preloading/preload.hpp"

#include <fcntl.h>

#include <algorithm>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "protocol/preload/contract.hpp"

namespace gatord::preloading {
namespace {

constexpr const char* where_it_works =
    "The preload library takes effect when a program creates a runtime of a shared libarmnn.so. It cannot reach a "
    "static program, a setuid one, one that drops LD_PRELOAD, or an Arm NN that is loaded with RTLD_DEEPBIND. Such a "
    "program has to set m_EnableProfiling and m_TimelineEnabled itself, and run without --preload.";

/// Why a library that had to take effect has not.
Result judge_effect(const Events& events, const std::vector<AgentFacts>& agents) {
  const bool is_explained = !events.skips.empty() || !events.faults.empty();
  const std::vector<std::string> advice(is_explained ? 0 : 1, where_it_works);
  for (const AgentFacts& agent : agents) {
    if (agent.is_armnn && !events.open_runtimes.contains(agent.pid))
      return {fmt::format("--preload never took effect in agent {}", agent.id), advice};
  }
  if (events.figures.runtimes == 0) return {"--preload never took effect", advice};
  if (!events.skips.empty()) return {"--preload never took effect in some runtimes"};
  return {};
}

Result judge_data(const Events& events, const std::vector<AgentFacts>& agents) {
  if (!events.faults.empty()) return {"the preload library could not keep all data"};
  std::set<std::uint32_t> excused;
  for (const AgentFacts& agent : agents) {
    if (agent.may_end_early) excused.insert(agent.pid);
  }
  std::vector<std::uint32_t> unfinished;
  for (const auto& [process, open] : events.open_runtimes) {
    if (open > 0 && !excused.contains(process) && unfinished.size() < Events::most_messages)
      unfinished.push_back(process);
  }
  if (unfinished.empty()) return {};
  return {fmt::format("process {} ended before its last data was sent", fmt::join(unfinished, " and "))};
}

/// Nothing in a stream shows what Arm NN has dropped. One that comes over TCP is replayed or bridged, and drops
/// nothing.
void judge_stall(const Events& events, const std::vector<AgentFacts>& agents, Result& result) {
  for (const AgentFacts& agent : agents) {
    const bool is_local = agent.source.starts_with('@') || agent.source.starts_with("unix:");
    if (!agent.is_armnn || !is_local || events.open_runtimes.contains(agent.pid)) continue;
    result.failure = fmt::format("nobody counted what agent {} dropped during the STALL", agent.id);
    result.advice.emplace_back("The preload library did not reach it. To judge only what arrived, pass --no-preload.");
    return;
  }
}

std::vector<AgentFacts> facts_of(const mock::Snapshot& snapshot) {
  std::vector<AgentFacts> all;
  all.reserve(snapshot.agents.size());
  for (const auto& agent : snapshot.agents) {
    const bool allows = std::ranges::count(agent->allowed, "unfinished-stream") > 0;
    all.push_back({agent->id, agent->metadata.pid, !agent->release.empty(),
                   allows || agent->count_finding("cut-by-server") > 0, agent->count_finding("dropped-packets"),
                   agent->source});
  }
  return all;
}

}  // namespace

Result judge(const Events& events, Use use, const std::vector<AgentFacts>& agents) {
  Result result = use == Use::required ? judge_effect(events, agents) : Result{};
  if (!result.failure) result = judge_data(events, agents);
  for (const auto* messages : {&events.notes, &events.skips, &events.faults})
    result.advice.insert(result.advice.begin(), messages->begin(), messages->end());
  result.figures = events.figures;
  for (const AgentFacts& agent : agents) result.figures->dropped_packets += agent.dropped_packets;
  return result;
}

Result judge(const Account& account, const mock::Snapshot& run) {
  if (account.use == Use::none) return {.advice = std::vector(account.absence.empty() ? 0 : 1, account.absence)};
  const std::vector<AgentFacts> agents = facts_of(run);
  Result result = judge(account.events, account.use, agents);
  const bool watched_stall = account.only_watched && account.had_stall;
  if (watched_stall && !result.failure) judge_stall(account.events, agents, result);
  if ((watched_stall || account.use == Use::required) && run.agents_dropped > 0 && !result.failure)
    result.failure = "agents left too long ago to tell whether the library reached them (--keep-agents, --keep-memory)";
  if (result.figures) result.figures->only_watched = account.only_watched;
  return result;
}

Preload::Preload(Use use, const std::filesystem::path& library) : account_{use}, library_(library) {
  if (use == Use::none) return;
  if (std::error_code ignored; !std::filesystem::is_regular_file(library, ignored)) {
    if (use == Use::required)
      throw support::Error("the preload library is missing: there is no file " + library.string());
    account_.absence = "The preload library was not used, since there is no file " + library.string() + '.';
    account_.use = Use::none;
    return;
  }
  library_ = std::filesystem::absolute(library);
  if (fits_in_list(library_)) return;
  library_file_ = support::Descriptor(::open(library_.c_str(), O_RDONLY | O_CLOEXEC));
  if (!library_file_) support::fail_in_system("cannot open " + library_.string());
  library_ = path_for_others(library_file_);
}

// Each variable is set, so that none is left over from a test fixture around this process.
Variables Preload::variables(const Destination& destination) {
  account_.only_watched = use() == Use::automatic && destination.has_faults && !destination.socket.empty();
  account_.had_stall = destination.stalls;
  Variables variables = log_.variables();
  if (use() == Use::none)
    variables["LD_PRELOAD"] = libraries_other_than(library_);
  else
    variables.merge(variables_to_load(library_));
  variables[preload::address_variable] = destination.address;
  variables[preload::socket_variable] = destination.socket;
  variables[preload::hold_variable] = std::to_string(destination.selections);
  variables[preload::watch_variable] = account_.only_watched ? "1" : "";
  return variables;
}

Account Preload::account() {
  account_.events = log_.close();
  return account_;
}

}  // namespace gatord::preloading
