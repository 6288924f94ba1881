#include "gatord/mock/mock_server.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <sstream>
#include <thread>

#include <fmt/format.h>

#include "server/net/hub.hpp"
#include "server/recording/reading.hpp"
#include "server/script/parser.hpp"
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

Outcome check(const Agent& agent, const script::Condition& condition) {
  const script::Judgement judgement = script::Judge(agent).judge(condition);
  return {judgement.passed, support::printable(fmt::format(
                                "agent {}: expected {}{}{}, saw {}", agent.id, condition.figure.name,
                                condition.figure.name.empty() ? "" : " ", condition.expected, judgement.seen))};
}

Outcome nobody(std::optional<AgentId> id) {
  return {false, id ? fmt::format("agent {} is not connected", *id) : "no agent is connected"};
}

/// Looks whenever something has changed, but leaves most of the time to the agents.
Outcome complete(const MockServer& server, const MockServer::Wait& wait) {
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

  Snapshot snapshot(Detail detail) {
    const bool is_final = stopped_;
    Snapshot snapshot = hub.roster().snapshot(detail);
    if (is_final && snapshot.agents.empty()) snapshot.unjudged = script::fail_all(hub.context().script);
    return snapshot;
  }

  Wait awaiting(script::Condition condition, Duration timeout, std::optional<AgentId> id) {
    const auto deadline = support::deadline_after(timeout);
    const auto look = [this, condition = std::move(condition), timeout, id, deadline]() -> std::optional<Outcome> {
      const bool last_look = stopped_ || Clock::now() >= deadline;
      std::shared_ptr<const Agent> agent;
      bool holds = false;
      for (const auto& session : hub.roster().sessions(id)) {
        agent = session->snapshot();
        if (holds = script::Judge(*agent).holds(condition); !holds) break;
      }
      if (!agent && (agent = hub.roster().departed(id))) holds = script::Judge(*agent).holds(condition);
      const bool has_left = id && agent && !agent->connected;
      if (!holds && !last_look && !has_left) return std::nullopt;

      Outcome outcome = agent ? check(*agent, condition) : nobody(id);
      if (!outcome && timeout > Duration::zero()) {
        outcome.explanation += has_left   ? ", and it has left"
                               : stopped_ ? ", and the server has stopped"
                                          : ", after " + support::format_duration(timeout);
      }
      return outcome;
    };
    return {look, [deadline] { return deadline; }};
  }

  Wait sending(script::Command command, Duration delay, std::optional<AgentId> id) {
    const auto due = Clock::now() + delay;
    const auto looked_since_due = std::make_shared<std::atomic<bool>>();
    const auto look = [this, command = std::move(command), id, due, looked_since_due]() -> std::optional<Outcome> {
      if (Clock::now() < due && !stopped_) return std::nullopt;
      *looked_since_due = true;
      if (std::holds_alternative<script::Wait>(command)) return Outcome{true, "waited"};
      return deliver(command, id, Clock::now() >= due + directory_timeout);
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
  std::optional<Outcome> deliver(const script::Command& command, std::optional<AgentId> id, bool last_try) {
    auto sessions = hub.roster().sessions(id);
    if (const auto* warmup = std::get_if<script::Warmup>(&command); warmup == nullptr) {
      std::erase_if(sessions, std::mem_fn(&net::Session::closing));
    } else if (const auto agent = sessions.empty() ? hub.roster().departed(id) : nullptr) {
      hub.roster().replace(net::with_warmup(*agent, warmup->inferences));
      return Outcome{true, fmt::format("set for agent {}", agent->id)};
    }
    if (sessions.empty()) return nobody(id);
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
  const auto sessions = impl_->hub.roster().sessions(id);
  return sessions.empty() ? impl_->hub.roster().departed(id) : sessions.front()->snapshot();
}

void MockServer::on_next_change(std::weak_ptr<const std::function<void()>> wake) const {
  impl_->hub.changes().on_next(std::move(wake));
}

MockServer::Pending MockServer::begin(std::string_view line, std::optional<AgentId> agent) {
  return begin_wait(line, agent).look;
}

MockServer::Wait MockServer::begin_wait(std::string_view line, std::optional<AgentId> agent) {
  script::Command command = parse_argument(script::parse_command, line);
  if (const auto* await = std::get_if<script::Await>(&command))
    return impl_->awaiting(await->condition, await->within, agent);
  if (const auto* expect = std::get_if<script::Expect>(&command)) return impl_->awaiting(expect->condition, {}, agent);
  Duration delay{};
  if (const auto* wait = std::get_if<script::Wait>(&command)) delay = wait->duration;
  if (const auto* acknowledge = std::get_if<script::Acknowledge>(&command)) {
    if (!acknowledge->delay)
      throw std::invalid_argument("ACK NEVER belongs in the command file, which is read before an agent connects");
    delay = *acknowledge->delay;
  }
  return impl_->sending(std::move(command), delay, agent);
}

Outcome MockServer::send(std::string_view line, std::optional<AgentId> agent) {
  return complete(*this, begin_wait(line, agent));
}

Outcome MockServer::wait_for(std::string_view condition, Duration timeout, std::optional<AgentId> agent) {
  return complete(*this, impl_->awaiting(parse_argument(script::parse_condition, condition), timeout, agent));
}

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
  return check(agent, parse_argument(script::parse_condition, condition));
}

}  // namespace gatord::mock

std::unique_ptr<gatord::mock::MockServer> gatord::net::Monitor::start_server(mock::Options options) {
  return std::unique_ptr<mock::MockServer>(new mock::MockServer(std::move(options), this));
}
