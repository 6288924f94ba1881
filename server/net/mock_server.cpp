#include "gatord/mock/mock_server.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <future>
#include <mutex>
#include <thread>

#include "server/net/hub.hpp"
#include "server/net/waits.hpp"
#include "server/recording/reading.hpp"
#include "server/script/parser.hpp"
#include "server/script/protocols.hpp"
#include "support/text/text.hpp"

namespace gatord::mock {
namespace {

using namespace std::chrono_literals;
using support::Clock;
using Detail = model::AgentModel::Detail;

template <class Parse>
auto parse_argument(Parse parse, std::string_view text) {
  try {
    return parse(text);
  } catch (const std::runtime_error& error) {
    throw std::invalid_argument(error.what());
  }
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
  std::atomic<bool> stopped_ = false;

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

  net::Hub hub;
  net::Waits waits{hub, stopped_};

 private:
  std::mutex stopping_;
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

Snapshot MockServer::snapshot() const { return impl_->waits.snapshot(Detail::all); }
Snapshot MockServer::overview() const { return impl_->waits.snapshot(Detail::overview); }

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
    return impl_->waits.awaiting(await->condition, await->within, choice);
  if (const auto* expect = std::get_if<script::Expect>(&command))
    return impl_->waits.awaiting(expect->condition, {}, choice);
  Duration delay{};
  if (const auto* wait = std::get_if<script::Wait>(&command)) delay = wait->duration;
  if (const auto* acknowledge = std::get_if<script::Acknowledge>(&command)) {
    if (!acknowledge->delay)
      throw std::invalid_argument("ACK NEVER belongs in the command file, which is read before an agent connects");
    delay = *acknowledge->delay;
  }
  return impl_->waits.sending(std::move(command), delay, choice);
}

Outcome MockServer::send(std::string_view line, std::optional<AgentId> agent) {
  return complete(*this, begin_wait(line, agent));
}

Outcome MockServer::wait_for(std::string_view condition, Duration timeout, std::optional<AgentId> agent) {
  return wait_on({agent}, condition, timeout);
}

AgentId MockServer::latest_agent() const { return impl_->hub.roster().latest(); }
AgentId MockServer::mark() const { return impl_->hub.roster().mark(); }
Snapshot MockServer::snapshot(const Choice& choice) const { return impl_->waits.snapshot(Detail::all, choice); }
Snapshot MockServer::overview(const Choice& choice) const { return impl_->waits.snapshot(Detail::overview, choice); }

Outcome MockServer::send_to(const Choice& choice, std::string_view line) {
  return complete(*this, begin_wait_on(choice, line));
}

Outcome MockServer::wait_on(const Choice& choice, std::string_view condition, Duration timeout) {
  return complete(*this, begin_wait_on(choice, condition, timeout));
}

MockServer::Wait MockServer::begin_wait_on(const Choice& choice, std::string_view condition, Duration timeout) {
  return impl_->waits.awaiting(parse_argument(script::parse_condition, condition), timeout, choice);
}

MockServer::Check MockServer::begin_check(const Choice& choice, std::string_view commands, std::string_view name,
                                          Duration timeout) {
  const auto parse = [name](std::string_view text) { return script::parse_script(text, name); };
  return impl_->waits.checking(parse_argument(parse, commands), timeout, choice);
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
                  impl_->waits.waiting([&] { return condition(snapshot()); }, timeout, std::string(description), 20ms));
}

Outcome MockServer::wait_for_agents(std::size_t count, Duration timeout) const {
  const auto have_come = [&] {
    const auto [connected, left] = impl_->hub.roster().counts();
    return connected + left >= count;
  };
  return complete(*this, impl_->waits.waiting(have_come, timeout, support::counted(count, "agent") + " to connect"));
}

Outcome MockServer::wait_for_departures(std::size_t count, Duration timeout) const {
  const auto have_left = [&] { return impl_->hub.roster().counts().left >= count; };
  return complete(*this, impl_->waits.waiting(have_left, timeout, support::counted(count, "agent") + " to leave"));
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
  return net::outcome_of(agent, parse_argument(script::parse_condition, condition));
}

Outcome check(const Snapshot& snapshot, std::string_view condition) {
  const script::Condition parsed = parse_argument(script::parse_condition, condition);
  script::Tally tally(parsed);
  for (const auto& agent : snapshot.agents) tally.add(agent);
  if (const auto agent = tally.witness()) return net::outcome_of(*agent, parsed);
  return {false, snapshot.agents.empty() ? "no agent connected" : "no agent can have this subject"};
}

}  // namespace gatord::mock

std::unique_ptr<gatord::mock::MockServer> gatord::net::Monitor::start_server(mock::Options options) {
  return std::unique_ptr<mock::MockServer>(new mock::MockServer(std::move(options), this));
}
