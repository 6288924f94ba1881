#include "gatord/mock/mock_server.hpp"

#include <sstream>

#include "server/net/server.hpp"
#include "server/net/waits.hpp"
#include "server/recording/run_reader.hpp"
#include "server/verdict/answer.hpp"
#include "server/verdict/records.hpp"
#include "support/sockets/address.hpp"
#include "support/text/text.hpp"

namespace gatord::mock {
namespace {

/// For a condition that is no line of a command file.
Outcome wait_until_true(net::Server& server, const std::function<bool()>& condition, const net::Times& times,
                        const std::string& description, Duration timeout) {
  const auto look = [&](bool is_last) -> std::optional<Outcome> {
    if (condition()) return Outcome{true, {}};
    if (!is_last) return std::nullopt;
    std::ostringstream explanation;
    explanation << "waited in vain for " << description << ", up to " << support::format_duration(timeout) << ", on "
                << server.addresses().front() << ": " << server.snapshot();
    return Outcome{false, explanation.str()};
  };
  return net::complete(server, net::watch<Outcome>(server, {}, look, times));
}

}  // namespace

MockServer::MockServer(Options options) : server_(std::make_unique<net::Server>(std::move(options))) {}
MockServer::~MockServer() = default;

const std::vector<std::string>& MockServer::addresses() const { return server_->addresses(); }

std::uint16_t MockServer::port() const {
  for (const std::string& text : addresses()) {
    if (const auto port = support::parse_integer<std::uint16_t>(sockets::Address(text).port())) return *port;
  }
  return 0;
}

Snapshot MockServer::snapshot(const Choice& choice) const { return server_->snapshot(choice); }
Snapshot MockServer::overview(const Choice& choice) const {
  return server_->snapshot(choice, net::Server::Detail::overview);
}
AgentId MockServer::mark() const { return server_->mark(); }

Outcome MockServer::send_to(const Choice& choice, std::string_view line) {
  return net::complete(*server_, net::watch_line(*server_, choice, line));
}

Outcome MockServer::wait_on(const Choice& choice, std::string_view condition, Duration timeout) {
  return net::complete(*server_, net::watch_condition(*server_, choice, condition, timeout));
}

Outcome MockServer::wait_until(const std::function<bool(const Snapshot&)>& condition, Duration timeout,
                               std::string_view description) const {
  // The caller's condition may depend on more than the server.
  const net::Times times{.deadline = support::deadline_after(timeout), .longest_sleep = std::chrono::milliseconds(20)};
  const auto holds = [&] { return condition(snapshot()); };
  return wait_until_true(*server_, holds, times, std::string(description), timeout);
}

Outcome MockServer::wait_for_agents(std::size_t count, Duration timeout) const {
  const auto have_come = [&] {
    const ledger::Ledger::Census census = server_->ledger().count({});
    return census.connected + census.left >= count;
  };
  return wait_until_true(*server_, have_come, {support::deadline_after(timeout)},
                         support::counted(count, "agent") + " to connect", timeout);
}

Outcome MockServer::wait_for_departures(std::size_t count, Duration timeout) const {
  const auto have_left = [&] { return server_->ledger().count({}).left >= count; };
  return wait_until_true(*server_, have_left, {support::deadline_after(timeout)},
                         support::counted(count, "agent") + " to leave", timeout);
}

Snapshot MockServer::check(const Choice& choice, std::string_view commands, Duration timeout) {
  return net::complete(*server_, net::watch_check(*server_, choice, {std::string(commands)}, timeout));
}

Session MockServer::open_session(const SessionOptions& options) {
  const std::shared_ptr<const session::Session> opened = server_->sessions().open({options});
  return {opened->token(), opened->address()};
}

Snapshot MockServer::close_session(const std::string& token, Duration timeout) {
  return net::complete(*server_, net::watch_close(*server_, token, timeout));
}

MockServer::Wait MockServer::begin_wait(std::string_view line, std::optional<AgentId> agent) {
  return net::watch_line(*server_, {agent}, line);
}

void MockServer::on_next_change(std::weak_ptr<const std::function<void()>> wake) const {
  server_->on_next_change(std::move(wake));
}

std::uint64_t MockServer::reset() { return server_->reset(); }
void MockServer::set_commands(std::string_view commands, std::string_view name) {
  server_->set_commands(commands, name);
}
void MockServer::stop_accepting() { server_->stop_accepting(); }

Snapshot MockServer::stop() {
  server_->stop(ingest::Ending::by_test);
  return snapshot();
}

Agent read_recording(const std::string& path, const Limits& limits) {
  check_limits(limits);
  return *verdict::record_of(recording::read_one(path, limits), std::make_shared<const script::Script>()).agent;
}

Outcome check(const Agent& agent, std::string_view condition) {
  return verdict::outcome_of(agent, net::condition_argument(condition));
}

Outcome check(const Snapshot& snapshot, std::string_view condition) {
  ledger::Selection selection;
  for (const auto& agent : snapshot.agents)
    selection.records.push_back({.speaks = agent->speaks, .id = agent->id, .agent = agent});
  if (snapshot.agents_dropped > 0) selection.records.push_back({.count = snapshot.agents_dropped});
  return verdict::answer(selection, net::condition_argument(condition), {.program_memory = snapshot.program_memory})
      .outcome;
}

}  // namespace gatord::mock
