#include "gatord/mock/mock_server.hpp"

#include <algorithm>
#include <future>
#include <sstream>

#include <fmt/format.h>

#include "server/net/hub.hpp"
#include "server/recording/reading.hpp"
#include "server/script/parser.hpp"
#include "support/error.hpp"
#include "support/text/text.hpp"

namespace gatord::mock {
namespace {

using support::Clock;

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
  const script::Judgement judgement = script::judge(condition, agent);
  return {judgement.passed,
          support::printable(fmt::format("agent {}: expected {}{}{}, saw {}", agent.id, condition.name,
                                         condition.name.empty() ? "" : " ", condition.expected, judgement.seen))};
}

Outcome nobody(std::optional<AgentId> id) {
  return {false, id ? fmt::format("agent {} is not connected", *id) : "no agent is connected"};
}

Outcome complete(const MockServer::Pending& pending) {
  while (true) {
    const auto began = Clock::now();
    if (auto outcome = pending()) return std::move(*outcome);
    // Looking takes the reading thread's time, so most of it is left alone.
    std::this_thread::sleep_for(std::max<Duration>(std::chrono::milliseconds(2), 4 * (Clock::now() - began)));
  }
}

}  // namespace

class MockServer::Impl {
 public:
  Impl(Options options, net::Monitor* monitor)
      : hub_(std::move(options), monitor), thread_([this] { hub_.io().run(); }) {}

  [[nodiscard]] const std::vector<std::string>& addresses() const { return hub_.addresses(); }

  /// Runs a function on the thread that owns the hub, or here once that has ended.
  template <class Function>
  auto with_hub(Function function) {
    const std::lock_guard lock(mutex_);
    if (!thread_.joinable()) return function(hub_);
    std::packaged_task task([&] { return function(hub_); });
    auto result = task.get_future();
    sockets::asio::post(hub_.io(), [task = std::move(task)]() mutable { task(); });
    return result.get();
  }

  void stop() {
    const std::lock_guard lock(mutex_);
    if (!thread_.joinable()) return;
    sockets::asio::post(hub_.io(), [this] { hub_.stop(); });
    thread_.join();
    stopped_ = true;
  }
  [[nodiscard]] bool stopped() const { return stopped_; }

  Pending awaiting(script::Condition condition, Duration timeout, std::optional<AgentId> id) {
    return [this, condition = std::move(condition), timeout, id,
            deadline = support::deadline_after(timeout)]() -> std::optional<Outcome> {
      const bool last_look = stopped() || Clock::now() >= deadline;
      Outcome outcome = nobody(id);
      bool final = false;
      for (const auto& agent : with_hub([id](net::Hub& hub) { return hub.agents_to_judge(id); })) {
        outcome = check(*agent, condition);
        final = id && !agent->connected;
        if (!outcome) break;
      }
      if (!outcome && !last_look && !final) return std::nullopt;
      if (!outcome && timeout > Duration::zero()) {
        outcome.explanation += final       ? ", and it has left"
                               : stopped() ? ", and the server has stopped"
                                           : ", after " + support::format_duration(timeout);
      }
      return outcome;
    };
  }

  Pending sending(script::Command command, Duration delay, std::optional<AgentId> id) {
    return [this, command = std::move(command), id, due = Clock::now() + delay]() -> std::optional<Outcome> {
      if (Clock::now() < due && !stopped()) return std::nullopt;
      if (std::holds_alternative<script::Wait>(command)) return Outcome{true, "waited"};
      return with_hub([&](net::Hub& hub) {
        return deliver(hub.connections(id), command, id, Clock::now() >= due + directory_timeout);
      });
    };
  }

 private:
  static std::optional<Outcome> deliver(const std::vector<std::shared_ptr<net::Connection>>& connections,
                                        const script::Command& command, std::optional<AgentId> id, bool last_try) {
    if (connections.empty()) return nobody(id);
    const auto unready = [&](const auto& connection) {
      return script::lacks_directory(command, connection->session().model());
    };
    if (!last_try && std::ranges::any_of(connections, unready)) return std::nullopt;
    Outcome outcome{true, "sent to " + support::counted(connections.size(), "agent")};
    for (const auto& connection : connections) {
      script::Actions actions;
      const support::Failure failure = unready(connection)
                                           ? "no valid counter directory"
                                           : script::perform(command, connection->session().model(), actions);
      if (failure)
        outcome = {false, support::printable(fmt::format("agent {}: {}", connection->session().id(), *failure))};
      connection->apply(std::move(actions));
    }
    return outcome;
  }

  net::Hub hub_;
  std::mutex mutex_;
  std::atomic<bool> stopped_ = false;
  std::thread thread_;
};

MockServer::MockServer(Options options) : MockServer(std::move(options), nullptr) {}

MockServer::MockServer(Options options, net::Monitor* monitor)
    : impl_(std::make_unique<Impl>(std::move(options), monitor)) {}

MockServer::~MockServer() { impl_->stop(); }

const std::vector<std::string>& MockServer::addresses() const { return impl_->addresses(); }

std::uint16_t MockServer::port() const {
  for (const std::string& text : addresses()) {
    if (const auto port = support::parse_integer<std::uint16_t>(sockets::Address(text).port())) return *port;
  }
  return 0;
}

Snapshot MockServer::snapshot() const {
  return impl_->with_hub([](net::Hub& hub) { return hub.snapshot(); });
}

MockServer::Pending MockServer::begin(std::string_view line, std::optional<AgentId> agent) {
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

Outcome MockServer::send(std::string_view line, std::optional<AgentId> agent) { return complete(begin(line, agent)); }

Outcome MockServer::wait_for(std::string_view condition, Duration timeout, std::optional<AgentId> agent) {
  return complete(impl_->awaiting(parse_argument(script::parse_condition, condition), timeout, agent));
}

Outcome MockServer::wait_until(const std::function<bool(const Snapshot&)>& condition, Duration timeout,
                               std::string_view description) const {
  return complete([&, deadline = support::deadline_after(timeout)]() -> std::optional<Outcome> {
    const bool last_look = impl_->stopped() || Clock::now() >= deadline;
    const Snapshot now = snapshot();
    if (condition(now)) return Outcome{true, {}};
    if (!last_look) return std::nullopt;
    std::ostringstream explanation;
    explanation << "waited in vain for " << description << ", up to " << support::format_duration(timeout) << ", on "
                << address() << ": " << now;
    return Outcome{false, explanation.str()};
  });
}

Outcome MockServer::wait_for_agents(std::size_t count, Duration timeout) const {
  return wait_until([count](const Snapshot& now) { return now.connected() + now.left() >= count; }, timeout,
                    support::counted(count, "agent") + " to connect");
}

Outcome MockServer::wait_for_departures(std::size_t count, Duration timeout) const {
  return wait_until([count](const Snapshot& now) { return now.left() >= count; }, timeout,
                    support::counted(count, "agent") + " to leave");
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
