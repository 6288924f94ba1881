#include "server/net/waits.hpp"

#include <algorithm>
#include <sstream>

#include <fmt/format.h>

#include "support/error.hpp"
#include "support/text/text.hpp"

namespace gatord::net {
namespace {

using namespace std::chrono_literals;
using mock::Agent;
using mock::Choice;
using mock::Duration;
using mock::Expectation;
using mock::Outcome;
using mock::Protocol;
using mock::Snapshot;
using support::Clock;

/// How long a command that names counters waits for the directory.
constexpr Duration directory_timeout = std::chrono::seconds(5);

Outcome nobody(const Choice& choice) {
  if (choice.filters()) return {false, "there is no agent " + support::printable(choice.text())};
  return {false, choice.agent ? fmt::format("agent {} is not connected", *choice.agent) : "no agent is connected"};
}

std::string dropped_agents(const Snapshot& chosen) {
  return fmt::format("{} of the chosen can no longer be judged (--keep-agents, --keep-memory, reset)",
                     support::counted(chosen.agents_dropped, "agent"));
}

/// Whether an AWAIT that does not hold yet still has time.
bool is_awaited(const script::Script& script, const Snapshot& chosen, Duration waited) {
  return std::ranges::any_of(script.lines, [&](const script::Line& line) {
    const auto* await = std::get_if<script::Await>(&line.command);
    if (await == nullptr || waited >= await->within) return false;
    script::Tally tally(await->condition);
    for (const auto& agent : chosen.agents) tally.add(agent);
    return !tally.holds();
  });
}

Snapshot judged(Snapshot chosen, const script::Script& script, const Choice& choice) {
  script::judge_snapshot(script, chosen);
  for (Expectation& result : chosen.unjudged) {
    if (chosen.agents.empty() && choice.filters()) result.seen += ' ' + choice.text();
  }
  chosen.failed_agents_dropped = chosen.agents_dropped;
  chosen.failed_recordings = 0;
  return chosen;
}

}  // namespace

Outcome outcome_of(const Agent& agent, const script::Condition& condition) {
  const script::Judgement judgement = script::Judge(agent).judge(condition);
  return {judgement.passed, support::printable(fmt::format(
                                "agent {}: expected {}{}{}, saw {}", agent.id, condition.figure.name,
                                condition.figure.name.empty() ? "" : " ", condition.expected, judgement.seen))};
}

Snapshot Waits::snapshot(Detail detail, const Choice& choice) {
  const bool is_final = stopped_;
  Snapshot snapshot = hub_.roster().snapshot(detail, choice);
  // With nobody connected, it is known whether a line found an agent that it applies to.
  if (is_final || (snapshot.connected() == 0 && snapshot.left() > 0)) {
    std::set<Protocol> came = snapshot.agents_dropped > 0 ? hub_.roster().protocols() : std::set<Protocol>();
    for (const auto& agent : snapshot.agents) came.insert(agent->speaks);
    snapshot.unjudged = script::fail_all(*hub_.context().script(), came);
  }
  return snapshot;
}

Waits::Wait Waits::awaiting(script::Condition condition, Duration timeout, const Choice& choice) {
  const auto deadline = support::deadline_after(timeout);
  const auto look = [this, condition = std::move(condition), timeout, choice, deadline]() -> std::optional<Outcome> {
    const bool last_look = stopped_ || Clock::now() >= deadline;
    script::Tally tally(condition);
    if (choice.filters()) {
      const Snapshot chosen = hub_.roster().snapshot(Detail::all, choice);
      if (chosen.agents_dropped > 0) return Outcome{false, dropped_agents(chosen)};
      for (const auto& agent : chosen.agents) tally.add(agent);
    } else {
      tally_latest(choice, tally);
    }
    const std::shared_ptr<const Agent> agent = tally.witness();
    const bool holds = tally.holds();
    const bool has_left = (choice.agent || choice.filters()) && agent && !agent->connected &&
                          // The other half of its process may still come.
                          !(hub_.context().script()->has_two_protocols && !choice.agent &&
                            script::Judge(*agent).judge(condition, false).is_absent);
    if (!holds && !last_look && !has_left) return std::nullopt;

    Outcome outcome = agent ? outcome_of(*agent, condition) : nobody_with_subject(choice);
    if (!outcome && timeout > Duration::zero()) {
      outcome.explanation += has_left   ? ", and it has left"
                             : stopped_ ? ", and the server has stopped"
                                        : ", after " + support::format_duration(timeout);
    }
    return outcome;
  };
  return {look, [deadline] { return deadline; }};
}

Waits::Check Waits::checking(script::Script script, Duration timeout, const Choice& choice) {
  Duration longest = timeout;
  for (const script::Line& line : script.lines) {
    if (const auto* await = std::get_if<script::Await>(&line.command)) longest = std::max(longest, await->within);
  }
  const auto began = Clock::now();
  const auto settled = support::deadline_after(timeout);
  const auto deadline = support::deadline_after(longest);
  const auto look = [=, this, script = std::move(script)]() -> std::optional<Snapshot> {
    const auto now = Clock::now();
    const bool last_look = stopped_ || now >= deadline;
    const Snapshot overview = hub_.roster().snapshot(Detail::overview, choice);
    const bool all_left = overview.connected() == 0 && overview.left() > 0;
    if (!all_left && !last_look && now < settled) return std::nullopt;
    Snapshot chosen = hub_.roster().snapshot(Detail::all, choice);
    if (!all_left && !last_look && (chosen.agents.empty() || is_awaited(script, chosen, now - began)))
      return std::nullopt;
    return judged(std::move(chosen), script, choice);
  };
  const auto next_look = [=] { return Clock::now() < settled ? settled : std::min(deadline, Clock::now() + 100ms); };
  return {look, next_look};
}

Waits::Wait Waits::sending(script::Command command, Duration delay, const Choice& choice) {
  const auto due = Clock::now() + delay;
  const auto looked_since_due = std::make_shared<std::atomic<bool>>();
  const auto look = [this, command = std::move(command), choice, due, looked_since_due]() -> std::optional<Outcome> {
    if (Clock::now() < due && !stopped_) return std::nullopt;
    *looked_since_due = true;
    if (std::holds_alternative<script::Wait>(command)) return Outcome{true, "waited"};
    return deliver(command, choice, Clock::now() >= due + directory_timeout);
  };
  return {look, [due, looked_since_due] { return *looked_since_due ? due + directory_timeout : due; }};
}

Waits::Wait Waits::waiting(std::function<bool()> condition, Duration timeout, std::string description,
                           Duration longest_sleep) {
  const auto deadline = support::deadline_after(timeout);
  const auto look = [=, this, condition = std::move(condition),
                     description = std::move(description)]() -> std::optional<Outcome> {
    const bool last_look = stopped_ || Clock::now() >= deadline;
    if (condition()) return Outcome{true, {}};
    if (!last_look) return std::nullopt;
    std::ostringstream explanation;
    explanation << "waited in vain for " << description << ", up to " << support::format_duration(timeout) << ", on "
                << hub_.addresses().front() << ": " << snapshot(Detail::all);
    return Outcome{false, explanation.str()};
  };
  return {look, [=] { return std::min(deadline, Clock::now() + longest_sleep); }};
}

void Waits::tally_latest(const Choice& choice, script::Tally& tally) {
  for (const auto& session : hub_.roster().sessions(choice)) {
    if (!tally.add(session->snapshot())) return;
  }
  const auto last = tally.witness() ? nullptr : hub_.roster().departed(choice.agent);
  if (!last) return;
  tally.add(last);
  const auto other =
      choice.agent ? nullptr
                   : hub_.roster().last_departed(last->speaks == Protocol::pipe ? Protocol::annotate : Protocol::pipe);
  if (other && (other->metadata.pid == last->metadata.pid || !tally.witness())) tally.add(other);
}

Outcome Waits::nobody_with_subject(const Choice& choice) {
  const Snapshot chosen = hub_.roster().snapshot(Detail::overview, choice);
  return chosen.agents.empty() ? nobody(choice) : Outcome{false, "no agent can have this subject"};
}

Outcome Waits::set_warmup(const script::Command& command, const Choice& choice) {
  const auto sessions = hub_.roster().sessions(choice);
  for (const auto& session : sessions) session->perform(command);
  std::vector<std::shared_ptr<const Agent>> departed;
  if (choice.filters()) departed = hub_.roster().snapshot(Detail::overview, choice).agents;
  if (auto last = sessions.empty() && !choice.filters() ? hub_.roster().departed(choice.agent) : nullptr)
    departed = {last};
  std::erase_if(departed, [](const auto& agent) { return agent->connected; });
  for (const auto& agent : departed)
    hub_.roster().replace(net::with_warmup(*agent, std::get<script::Warmup>(command).inferences));
  const std::size_t count = sessions.size() + departed.size();
  return count == 0 ? nobody(choice) : Outcome{true, "set for " + support::counted(count, "agent")};
}

std::optional<Outcome> Waits::deliver(const script::Command& command, const Choice& choice, bool last_try) {
  if (std::holds_alternative<script::Warmup>(command)) return set_warmup(command, choice);
  auto sessions = hub_.roster().sessions(choice);
  const auto annotating =
      std::erase_if(sessions, [](const auto& session) { return session->speaks() != Protocol::pipe; });
  std::erase_if(sessions, [](const auto& session) { return session->closing(); });
  if (sessions.empty() && annotating > 0) return Outcome{false, "an annotating process takes no commands"};
  if (sessions.empty())
    return Outcome{false, nobody(choice).explanation + (choice.filters() ? " that is connected" : "")};
  if (!last_try &&
      std::ranges::any_of(sessions, [&](const auto& session) { return session->lacks_directory(command); }))
    return std::nullopt;
  Outcome outcome{true, "sent to " + support::counted(sessions.size(), "agent")};
  for (const auto& session : sessions) {
    if (const support::Failure failure = session->perform(command))
      outcome = {false, support::printable(fmt::format("agent {}: {}", session->id(), *failure))};
    hub_.wake(session->id());
  }
  return outcome;
}

}  // namespace gatord::net
