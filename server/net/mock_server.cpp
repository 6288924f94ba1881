#include "gatord/mock/mock_server.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <future>
#include <mutex>
#include <sstream>
#include <thread>

#include <fmt/format.h>

#include "server/net/hub.hpp"
#include "server/recording/reading.hpp"
#include "server/script/parser.hpp"
#include "server/script/protocols.hpp"
#include "support/error.hpp"
#include "support/text/text.hpp"

namespace gatord::mock {
namespace {

using namespace std::chrono_literals;
using support::Clock;
using Detail = model::AgentModel::Detail;

/// How long a command that names counters waits for the directory.
constexpr Duration directory_timeout = std::chrono::seconds(5);

template <class Parse>
auto parse_argument(Parse parse, std::string_view text) {
  try {
    return parse(text);
  } catch (const std::runtime_error& error) {
    throw std::invalid_argument(error.what());
  }
}

Outcome outcome_of(const Agent& agent, const script::Condition& condition) {
  const script::Judgement judgement = script::Judge(agent).judge(condition);
  return {judgement.passed, support::printable(fmt::format(
                                "agent {}: expected {}{}{}, saw {}", agent.id, condition.figure.name,
                                condition.figure.name.empty() ? "" : " ", condition.expected, judgement.seen))};
}

Outcome nobody(const Choice& choice) {
  if (choice.filters()) return {false, "there is no agent " + support::printable(choice.text())};
  return {false, choice.agent ? fmt::format("agent {} is not connected", *choice.agent) : "no agent is connected"};
}

std::string dropped_agents(const Snapshot& chosen) {
  return fmt::format("{} of the chosen can no longer be judged (--keep-agents, --keep-memory)",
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

/// Looks whenever something has changed, but leaves most of the time to the agents.
template <class Wait>
auto complete(const MockServer& server, const Wait& wait) {
  struct Bell {
    std::mutex mutex;
    std::condition_variable rung;
    bool has_rung = false;
  };
  const auto bell = std::make_shared<Bell>();
  const auto ring = std::make_shared<const std::function<void()>>([bell] {
    const std::lock_guard lock(bell->mutex);
    bell->has_rung = true;
    bell->rung.notify_one();
  });
  while (true) {
    server.on_next_change(ring);
    const auto began = Clock::now();
    const auto wake_time = std::min(wait.wake_time(), began + 1h);
    if (auto outcome = wait.look()) return std::move(*outcome);
    std::this_thread::sleep_until(std::min(wake_time, began + std::max<Duration>(1ms, 5 * (Clock::now() - began))));
    std::unique_lock lock(bell->mutex);
    bell->rung.wait_until(lock, wake_time, [&] { return std::exchange(bell->has_rung, false); });
  }
}

}  // namespace

class MockServer::Impl {
 public:
  Impl(Options options, net::Monitor* monitor)
      : hub(std::move(options), monitor), thread_([this] { hub.io().run(); }) {}

  void stop() {
    const std::lock_guard lock(stopping_);
    if (!thread_.joinable()) return;
    sockets::asio::post(hub.io(), [this] { hub.stop(); });
    thread_.join();
    stopped_ = true;
    hub.changes().announce();
  }

  void stop_accepting() {
    const std::lock_guard lock(stopping_);
    if (!thread_.joinable()) return;
    std::packaged_task<void()> task([this] { hub.stop_accepting(); });
    std::future<void> done = task.get_future();
    sockets::asio::post(hub.io(), [task = std::move(task)]() mutable { task(); });
    done.get();
  }

  Snapshot snapshot(Detail detail, const Choice& choice = {}) {
    const bool is_final = stopped_;
    Snapshot snapshot = hub.roster().snapshot(detail, choice);
    // With nobody connected, it is known whether a line found an agent that it applies to.
    if (is_final || (snapshot.connected() == 0 && snapshot.left() > 0)) {
      std::set<Protocol> came = snapshot.agents_dropped > 0 ? hub.roster().protocols() : std::set<Protocol>();
      for (const auto& agent : snapshot.agents) came.insert(agent->speaks);
      snapshot.unjudged = script::fail_all(*hub.context().script(), came);
    }
    return snapshot;
  }

  Wait awaiting(script::Condition condition, Duration timeout, const Choice& choice) {
    const auto deadline = support::deadline_after(timeout);
    const auto look = [this, condition = std::move(condition), timeout, choice, deadline]() -> std::optional<Outcome> {
      const bool last_look = stopped_ || Clock::now() >= deadline;
      script::Tally tally(condition);
      if (choice.filters()) {
        const Snapshot chosen = hub.roster().snapshot(Detail::all, choice);
        if (chosen.agents_dropped > 0) return Outcome{false, dropped_agents(chosen)};
        for (const auto& agent : chosen.agents) tally.add(agent);
      } else {
        tally_latest(choice, tally);
      }
      const std::shared_ptr<const Agent> agent = tally.witness();
      const bool holds = tally.holds();
      const bool has_left = (choice.agent || choice.filters()) && agent && !agent->connected &&
                            // The other half of its process may still come.
                            !(hub.context().script()->has_two_protocols && !choice.agent &&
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

  Check checking(script::Script script, Duration timeout, const Choice& choice) {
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
      const Snapshot overview = hub.roster().snapshot(Detail::overview, choice);
      const bool all_left = overview.connected() == 0 && overview.left() > 0;
      if (!all_left && !last_look && now < settled) return std::nullopt;
      Snapshot chosen = hub.roster().snapshot(Detail::all, choice);
      if (!all_left && !last_look && (chosen.agents.empty() || is_awaited(script, chosen, now - began)))
        return std::nullopt;
      return judged(std::move(chosen), script, choice);
    };
    const auto next_look = [=] { return Clock::now() < settled ? settled : std::min(deadline, Clock::now() + 100ms); };
    return {look, next_look};
  }

  Wait sending(script::Command command, Duration delay, const Choice& choice) {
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

  Wait waiting(std::function<bool()> condition, Duration timeout, std::string description,
               Duration longest_sleep = 1h) {
    const auto deadline = support::deadline_after(timeout);
    const auto look = [=, this, condition = std::move(condition),
                       description = std::move(description)]() -> std::optional<Outcome> {
      const bool last_look = stopped_ || Clock::now() >= deadline;
      if (condition()) return Outcome{true, {}};
      if (!last_look) return std::nullopt;
      std::ostringstream explanation;
      explanation << "waited in vain for " << description << ", up to " << support::format_duration(timeout) << ", on "
                  << hub.addresses().front() << ": " << snapshot(Detail::all);
      return Outcome{false, explanation.str()};
    };
    return {look, [=] { return std::min(deadline, Clock::now() + longest_sleep); }};
  }

  net::Hub hub;

 private:
  /// The agents that are connected, or else the one that left last, with the other half of its process.
  void tally_latest(const Choice& choice, script::Tally& tally) {
    for (const auto& session : hub.roster().sessions(choice)) {
      if (!tally.add(session->snapshot())) return;
    }
    const auto last = tally.witness() ? nullptr : hub.roster().departed(choice.agent);
    if (!last) return;
    tally.add(last);
    const auto other =
        choice.agent ? nullptr
                     : hub.roster().last_departed(last->speaks == Protocol::pipe ? Protocol::annotate : Protocol::pipe);
    if (other && (other->metadata.pid == last->metadata.pid || !tally.witness())) tally.add(other);
  }

  Outcome nobody_with_subject(const Choice& choice) {
    const Snapshot chosen = hub.roster().snapshot(Detail::overview, choice);
    return chosen.agents.empty() ? nobody(choice) : Outcome{false, "no agent can have this subject"};
  }

  Outcome set_warmup(const script::Command& command, const Choice& choice) {
    const auto sessions = hub.roster().sessions(choice);
    for (const auto& session : sessions) session->perform(command);
    std::vector<std::shared_ptr<const Agent>> departed;
    if (choice.filters()) departed = hub.roster().snapshot(Detail::overview, choice).agents;
    if (auto last = sessions.empty() && !choice.filters() ? hub.roster().departed(choice.agent) : nullptr)
      departed = {last};
    std::erase_if(departed, [](const auto& agent) { return agent->connected; });
    for (const auto& agent : departed)
      hub.roster().replace(net::with_warmup(*agent, std::get<script::Warmup>(command).inferences));
    const std::size_t count = sessions.size() + departed.size();
    return count == 0 ? nobody(choice) : Outcome{true, "set for " + support::counted(count, "agent")};
  }

  std::optional<Outcome> deliver(const script::Command& command, const Choice& choice, bool last_try) {
    if (std::holds_alternative<script::Warmup>(command)) return set_warmup(command, choice);
    auto sessions = hub.roster().sessions(choice);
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
      hub.wake(session->id());
    }
    return outcome;
  }

  std::mutex stopping_;
  std::atomic<bool> stopped_ = false;
  std::thread thread_;
};

MockServer::MockServer(Options options) : MockServer(std::move(options), nullptr) {}

MockServer::MockServer(Options options, net::Monitor* monitor)
    : impl_(std::make_unique<Impl>(std::move(options), monitor)) {}

MockServer::~MockServer() { impl_->stop(); }

const std::vector<std::string>& MockServer::addresses() const { return impl_->hub.addresses(); }

std::uint16_t MockServer::port() const {
  for (const std::string& text : addresses()) {
    if (const auto port = support::parse_integer<std::uint16_t>(sockets::Address(text).port())) return *port;
  }
  return 0;
}

Snapshot MockServer::snapshot() const { return impl_->snapshot(Detail::all); }
Snapshot MockServer::overview() const { return impl_->snapshot(Detail::overview); }

std::shared_ptr<const Agent> MockServer::find_agent(AgentId id) const {
  const auto sessions = impl_->hub.roster().sessions({id});
  return sessions.empty() ? impl_->hub.roster().departed(id) : sessions.front()->snapshot();
}

void MockServer::on_next_change(std::weak_ptr<const std::function<void()>> wake) const {
  impl_->hub.changes().on_next(std::move(wake));
}

MockServer::Pending MockServer::begin(std::string_view line, std::optional<AgentId> agent) {
  return begin_wait(line, agent).look;
}

MockServer::Wait MockServer::begin_wait(std::string_view line, std::optional<AgentId> agent) {
  return begin_wait_on({agent}, line);
}

MockServer::Wait MockServer::begin_wait_on(const Choice& choice, std::string_view line) {
  script::Command command = parse_argument(script::parse_command, line);
  if (const auto* await = std::get_if<script::Await>(&command))
    return impl_->awaiting(await->condition, await->within, choice);
  if (const auto* expect = std::get_if<script::Expect>(&command)) return impl_->awaiting(expect->condition, {}, choice);
  Duration delay{};
  if (const auto* wait = std::get_if<script::Wait>(&command)) delay = wait->duration;
  if (const auto* acknowledge = std::get_if<script::Acknowledge>(&command)) {
    if (!acknowledge->delay)
      throw std::invalid_argument("ACK NEVER belongs in the command file, which is read before an agent connects");
    delay = *acknowledge->delay;
  }
  return impl_->sending(std::move(command), delay, choice);
}

Outcome MockServer::send(std::string_view line, std::optional<AgentId> agent) {
  return complete(*this, begin_wait(line, agent));
}

Outcome MockServer::wait_for(std::string_view condition, Duration timeout, std::optional<AgentId> agent) {
  return wait_on({agent}, condition, timeout);
}

AgentId MockServer::mark() const { return impl_->hub.roster().latest(); }
Snapshot MockServer::snapshot(const Choice& choice) const { return impl_->snapshot(Detail::all, choice); }
Snapshot MockServer::overview(const Choice& choice) const { return impl_->snapshot(Detail::overview, choice); }

Outcome MockServer::send_to(const Choice& choice, std::string_view line) {
  return complete(*this, begin_wait_on(choice, line));
}

Outcome MockServer::wait_on(const Choice& choice, std::string_view condition, Duration timeout) {
  return complete(*this, begin_wait_on(choice, condition, timeout));
}

MockServer::Wait MockServer::begin_wait_on(const Choice& choice, std::string_view condition, Duration timeout) {
  return impl_->awaiting(parse_argument(script::parse_condition, condition), timeout, choice);
}

MockServer::Check MockServer::begin_check(const Choice& choice, std::string_view commands, std::string_view name,
                                          Duration timeout) {
  const auto parse = [name](std::string_view text) { return script::parse_script(text, name); };
  return impl_->checking(parse_argument(parse, commands), timeout, choice);
}

Snapshot MockServer::check(const Choice& choice, std::string_view commands, Duration timeout) {
  return complete(*this, begin_check(choice, commands, "commands", timeout));
}

std::uint64_t MockServer::reset() {
  const std::uint64_t forgotten = impl_->hub.roster().reset();
  impl_->hub.changes().announce();
  return forgotten;
}

void MockServer::set_commands(std::string_view commands, std::string_view name) {
  impl_->hub.context().set_script(commands, name);
}

void MockServer::stop_accepting() { impl_->stop_accepting(); }
bool MockServer::is_deserted() const { return impl_->hub.is_deserted(); }

Outcome MockServer::wait_until(const std::function<bool(const Snapshot&)>& condition, Duration timeout,
                               std::string_view description) const {
  // The caller's condition may depend on more than the server.
  return complete(*this,
                  impl_->waiting([&] { return condition(snapshot()); }, timeout, std::string(description), 20ms));
}

Outcome MockServer::wait_for_agents(std::size_t count, Duration timeout) const {
  const auto have_come = [&] {
    const auto [connected, left] = impl_->hub.roster().counts();
    return connected + left >= count;
  };
  return complete(*this, impl_->waiting(have_come, timeout, support::counted(count, "agent") + " to connect"));
}

Outcome MockServer::wait_for_departures(std::size_t count, Duration timeout) const {
  const auto have_left = [&] { return impl_->hub.roster().counts().left >= count; };
  return complete(*this, impl_->waiting(have_left, timeout, support::counted(count, "agent") + " to leave"));
}

void MockServer::salvage_recordings() {
  if (const auto& recorder = impl_->hub.context().recorder) recorder->salvage();
}

Snapshot MockServer::stop() {
  impl_->stop();
  return snapshot();
}

std::ostream& operator<<(std::ostream& out, const Outcome& outcome) {
  return out << (outcome.passed ? "passed" : "failed") << (outcome.explanation.empty() ? "" : ": ")
             << outcome.explanation;
}

Agent read_recording(const std::string& path, const Limits& limits) {
  check_limits(limits);
  return recording::read_one(path, limits);
}

Outcome check(const Agent& agent, std::string_view condition) {
  return outcome_of(agent, parse_argument(script::parse_condition, condition));
}

Outcome check(const Snapshot& snapshot, std::string_view condition) {
  const script::Condition parsed = parse_argument(script::parse_condition, condition);
  script::Tally tally(parsed);
  for (const auto& agent : snapshot.agents) tally.add(agent);
  if (const auto agent = tally.witness()) return outcome_of(*agent, parsed);
  return {false, snapshot.agents.empty() ? "no agent connected" : "no agent can have this subject"};
}

}  // namespace gatord::mock

std::unique_ptr<gatord::mock::MockServer> gatord::net::Monitor::start_server(mock::Options options) {
  return std::unique_ptr<mock::MockServer>(new mock::MockServer(std::move(options), this));
}
