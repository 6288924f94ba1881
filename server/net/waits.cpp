#include "server/net/waits.hpp"

#include <algorithm>
#include <future>
#include <map>
#include <set>
#include <thread>

#include <fmt/format.h>

#include "server/live/live_agent.hpp"
#include "server/script/names.hpp"
#include "server/script/parser.hpp"
#include "server/verdict/answer.hpp"
#include "server/verdict/records.hpp"
#include "support/text/text.hpp"

namespace gatord::net {
namespace {

using namespace std::chrono_literals;
using mock::Choice;
using mock::Duration;
using mock::Outcome;
using mock::Snapshot;
using support::Clock;

/// How long a command that names counters waits for the directory.
constexpr Duration directory_timeout = 5s;
/// How long a check whose time is up still waits for a peer in the middle of its handshake.
constexpr Duration handshake_grace = 1s;
/// How long a check, or a condition without a timeout, waits for unread data.
constexpr Duration reading_timeout = 10s;

template <class Parse>
auto parse_argument(Parse parse) {
  try {
    return parse();
  } catch (const std::runtime_error& error) {
    throw std::invalid_argument(error.what());
  }
}

/// For a look that is not the last.
verdict::RunFacts while_waiting(const Server& server, const Choice& choice) {
  const std::shared_ptr<const session::Session> session = server.session(choice);
  return {.is_live = true,
          .may_come = choice.agent ? std::set<mock::Protocol>() : session->protocols(),
          .program_memory = session->facts(choice).program_memory};
}

verdict::RunFacts at_last(const Server& server, const Choice& choice) {
  return {.program_memory = server.session(choice)->facts(choice).program_memory};
}

ledger::Selection with_figures(const Server& server, const Choice& choice) {
  return server.session(choice)->select(choice, Server::Detail::all);
}

bool has_peers(const ledger::Ledger::Census& census) {
  return census.silent + census.handshaking + census.connected > 0;
}

std::string still_unread(const UnreadData& unread) {
  return fmt::format("agent {}: its data is still unread after {}", unread.agent(),
                     support::format_duration(reading_timeout));
}

mock::Watch<Outcome> watch_once(Server& server, const Choice& choice, script::Condition condition) {
  const auto look = [&server, choice, condition = std::move(condition),
                     unread = std::make_shared<UnreadData>()](bool is_last) -> std::optional<Outcome> {
    server.follow(*unread, choice);
    if (unread->is_read())
      return verdict::answer(with_figures(server, choice), condition, at_last(server, choice)).outcome;
    if (!is_last) return std::nullopt;
    return Outcome{false, still_unread(*unread)};
  };
  return watch<Outcome>(server, choice, look, {support::deadline_after(reading_timeout)});
}

mock::Watch<Outcome> watch_parsed(Server& server, const Choice& choice, script::Condition condition, Duration timeout) {
  if (timeout == Duration::zero()) return watch_once(server, choice, std::move(condition));
  const auto look = [&server, choice, condition = std::move(condition),
                     timeout](bool is_last) -> std::optional<Outcome> {
    const ledger::Selection selection = with_figures(server, choice);
    verdict::Answer answer =
        verdict::answer(selection, condition, is_last ? at_last(server, choice) : while_waiting(server, choice));
    if (!answer.is_final && !is_last) return std::nullopt;
    if (answer.outcome.passed) return answer.outcome;
    if (answer.has_left)
      answer.outcome.explanation += ", and it has left";
    else if (server.session(choice)->has_ended())
      answer.outcome.explanation += choice.session ? ", and the session is closed" : ", and the server has stopped";
    else if (is_last)
      answer.outcome.explanation += ", after " + support::format_duration(timeout);
    return answer.outcome;
  };
  return watch<Outcome>(server, choice, look, {support::deadline_after(timeout)});
}

std::optional<Outcome> deliver(Server& server, const Choice& choice, const script::Command& command, bool is_last) {
  std::vector<mock::AgentId> ids;
  bool has_annotating = false;
  bool lacks_directory = false;
  for (const ledger::Record& record : server.ledger().select(choice, Server::Detail::overview).records) {
    if (record.stage != ledger::Stage::connected) continue;
    ids.push_back(record.id);
    if (record.speaks == mock::Protocol::annotate)
      has_annotating = true;
    else if (!record.agent->has_directory)
      lacks_directory = true;
  }
  const std::vector<std::shared_ptr<live::LiveAgent>> agents = server.find_pipe_agents(ids);
  if (agents.empty() && has_annotating) return Outcome{false, "an annotating process takes no commands"};
  if (agents.empty()) return Outcome{false, verdict::nobody(choice) + (choice.filters() ? " that is connected" : "")};
  if (!is_last && lacks_directory && script::names_counters(command)) return std::nullopt;

  std::map<mock::AgentId, std::future<support::Failure>> results;
  for (const auto& agent : agents) results.emplace(agent->id(), agent->perform(command));
  Outcome outcome{true, "sent to " + support::counted(agents.size(), "agent")};
  for (auto& [id, result] : results) {
    if (const support::Failure failure = result.get())
      outcome = {false, support::printable(fmt::format("agent {}: {}", id, *failure))};
  }
  return outcome;
}

std::optional<Outcome> carry_out(Server& server, const Choice& choice, const script::Command& command, bool is_last) {
  if (std::holds_alternative<script::Wait>(command)) {
    const bool is_unknown = choice.agent && server.ledger().select(choice, Server::Detail::overview).records.empty();
    return is_unknown ? Outcome{false, verdict::nobody(choice)} : Outcome{true, "waited"};
  }
  const auto* warmup = std::get_if<script::Warmup>(&command);
  if (warmup == nullptr) return deliver(server, choice, command, is_last);
  const std::size_t count = server.ledger().set_warmup(choice, warmup->inferences);
  if (count == 0) return Outcome{false, verdict::nobody(choice)};
  return Outcome{true, "set for " + support::counted(count, "agent")};
}

/// When each AWAIT runs out, by the number of its line.
using AwaitDeadlines = std::map<std::size_t, Clock::time_point>;

AwaitDeadlines await_deadlines(const script::Script& script) {
  AwaitDeadlines deadlines;
  for (const script::Outline& outline : script.lines.outlines()) {
    if (outline.verb != script::Outline::Verb::await) continue;
    const script::Line line = script.lines.parse(outline);
    deadlines[line.number] = support::deadline_after(std::get<script::Await>(line.command).within);
  }
  return deadlines;
}

/// Whether an AWAIT that still has time can come to hold.
bool is_awaited(const AwaitDeadlines& deadlines, const Snapshot& so_far, Clock::time_point now) {
  std::set<std::size_t> lines;
  for (const auto& [line, deadline] : deadlines) {
    if (now < deadline) lines.insert(line);
  }
  const auto is_unmet = [&](const mock::Expectation& result) { return !result.passed && lines.contains(result.line); };
  const auto may_yet_meet = [&](const auto& agent) {
    return agent->connected && std::ranges::any_of(agent->expectations, is_unmet);
  };
  return !lines.empty() &&
         (so_far.verdict.state == mock::State::pending || std::ranges::any_of(so_far.agents, may_yet_meet));
}

}  // namespace

Clock::time_point Times::next_look() const {
  const auto now = Clock::now();
  const auto turning_point = turning_points.upper_bound(now);
  const auto next = std::min(deadline, now + longest_sleep);
  return turning_point != turning_points.end() ? std::min(next, *turning_point) : next;
}

void look_until_done(Server& server, const std::function<bool()>& look,
                     const std::function<Clock::time_point()>& wake_time) {
  while (true) {
    const auto changed = std::make_shared<std::promise<void>>();
    const std::future<void> change = changed->get_future();
    const auto wake = std::make_shared<const support::Changes::Wake>([changed] { changed->set_value(); });
    server.on_next_change(wake);
    const auto began = Clock::now();
    const auto latest = wake_time();
    if (look()) return;
    const Duration rest = std::max<Duration>(1ms, 5 * (Clock::now() - began));
    std::this_thread::sleep_until(std::min(latest, began + rest));
    change.wait_until(latest);
  }
}

script::Condition condition_argument(std::string_view text) {
  return parse_argument([text] { return script::parse_condition(text); });
}

mock::Watch<Outcome> watch_condition(Server& server, const Choice& choice, std::string_view condition,
                                     Duration timeout) {
  return watch_parsed(server, choice, condition_argument(condition), timeout);
}

mock::Watch<Outcome> watch_line(Server& server, const Choice& choice, std::string_view line) {
  script::Command command = parse_argument([line] { return script::parse_command(line); });
  if (const auto* await = std::get_if<script::Await>(&command))
    return watch_parsed(server, choice, await->condition, await->within);
  if (const auto* expect = std::get_if<script::Expect>(&command)) return watch_once(server, choice, expect->condition);
  Duration delay{};
  if (const auto* wait = std::get_if<script::Wait>(&command)) delay = wait->duration;
  if (const auto* acknowledge = std::get_if<script::Acknowledge>(&command)) {
    if (!acknowledge->delay)
      throw std::invalid_argument("ACK NEVER belongs in the command file, which is read before an agent connects");
    delay = *acknowledge->delay;
  }
  const auto due = Clock::now() + delay;
  const auto look = [&server, choice, command = std::move(command), due](bool is_last) -> std::optional<Outcome> {
    if (!is_last && Clock::now() < due) return std::nullopt;
    return carry_out(server, choice, command, is_last);
  };
  return watch<Outcome>(server, choice, look, {due + directory_timeout, {due}});
}

mock::Watch<Snapshot> watch_check(Server& server, const Choice& choice, const CheckFile& file, Duration timeout) {
  const auto script = std::make_shared<const script::Script>(
      parse_argument([&] { return script::parse_checks(file.text, file.name, file.allow); }));
  const AwaitDeadlines awaits = await_deadlines(*script);
  const auto settled = support::deadline_after(timeout);
  const auto handshakes_end = std::min(settled, Clock::time_point::max() - handshake_grace) + handshake_grace;
  Times times{support::deadline_after(reading_timeout), {settled, handshakes_end}};
  for (const auto& [line, deadline] : awaits) times.turning_points.insert(deadline);
  const auto due = *times.turning_points.rbegin();
  times.deadline = std::max(times.deadline, due);
  const auto look = [&server, choice, script, awaits, settled, due,
                     unread = std::make_shared<UnreadData>()](bool is_over) -> std::optional<Snapshot> {
    server.follow(*unread, choice);
    if (!unread->is_read() && !is_over) return std::nullopt;
    const auto now = Clock::now();
    const bool is_last = is_over || now >= due;
    const bool has_time = !is_last && now < settled;
    const bool has_backlog = server.session(choice)->facts(choice).has_backlog;
    if (has_time && (has_peers(server.ledger().count(choice)) || has_backlog)) return std::nullopt;
    const ledger::Selection chosen = verdict::checked(with_figures(server, choice), script);
    if (!is_last) {
      const Snapshot so_far = verdict::judge(chosen, script, while_waiting(server, choice));
      const bool is_under_way =
          std::ranges::count(chosen.records, ledger::Stage::handshaking, &ledger::Record::stage) > 0;
      const bool may_change = so_far.verdict.state == mock::State::pending || so_far.connected() > 0;
      if (is_under_way || (has_time && may_change) || is_awaited(awaits, so_far, now)) return std::nullopt;
    }
    verdict::RunFacts facts = at_last(server, choice);
    facts.has_backlog = has_backlog;
    if (!unread->is_read()) facts.unread = still_unread(*unread);
    return verdict::judge(chosen, script, facts);
  };
  return watch<Snapshot>(server, choice, look, times);
}

mock::Watch<Snapshot> watch_close(Server& server, const std::string& token, Duration timeout) {
  const Choice choice{.session = token};
  const auto deadline = support::deadline_after(timeout);
  const auto look = [&server, choice, session = server.session(choice), deadline,
                     is_closing = std::make_shared<bool>(false)](bool has_ended) -> std::optional<Snapshot> {
    const auto may_change = [&] {
      return has_peers(server.ledger().count(choice)) ||
             session->snapshot(choice, Server::Detail::overview).verdict.state == mock::State::pending;
    };
    if (!*is_closing && !has_ended && Clock::now() < deadline && may_change()) return std::nullopt;
    *is_closing = true;
    if (!server.sessions().close(*session)) return std::nullopt;
    return session->snapshot(choice, Server::Detail::all);
  };
  return watch<Snapshot>(server, choice, look, {Clock::time_point::max(), {deadline}});
}

mock::Watch<session::Session::ProgramResult> watch_program_end(Server& server, const std::string& token,
                                                               session::PartNumber part, session::ProgramEnd end) {
  using Result = session::Session::ProgramResult;
  const Choice choice{.session = token};
  const auto look = [&server, session = server.session(choice), part,
                     end = std::move(end)](bool /*is_last*/) -> std::optional<Result> {
    // What a test's program leaves behind can still connect for as long as the test lasts.
    const bool stays_open = part != 0 && end.leaves_processes;
    if (!stays_open && !server.sessions().stop_part(*session, part)) return std::nullopt;
    session::ProgramEnd whole = end;
    if (server.sessions().has_missed_a_peer(*session, part)) whole.has_missed_a_peer = true;
    return session->end_program(part, std::move(whole));
  };
  return watch<Result>(server, choice, look, {Clock::time_point::max()});
}

}  // namespace gatord::net
