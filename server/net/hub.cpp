#include "server/net/hub.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "server/script/parser.hpp"

namespace gatord::net {
namespace {

using protocol::Severity;

/// How long a stop keeps reading from an agent that keeps sending.
constexpr support::Duration drain_grace = std::chrono::milliseconds(500);

}  // namespace

Hub::Hub(mock::Options options)
    : work_(io_.get_executor()), context_{.options = std::move(options)}, roster_(context_.options.limits.keep_agents) {
  const mock::Options& given = context_.options;
  context_.script = script::parse_script(given.commands, given.commands_name,
                                         given.gatordmock_syntax ? script::Syntax::gatordmock : script::Syntax::strict);
  for (const std::string& warning : context_.script.warnings) context_.log(Severity::warning, warning);
  if (!given.record_directory.empty()) {
    context_.recorder = std::make_unique<Recorder>(given.record_directory, [this](const Recorder::File& file) {
      ++failed_recordings_;
      context_.log(Severity::error, fmt::format("cannot write the recording {}: {}; ingestion goes on", file.path,
                                                support::error_text(file.error)));
    });
  }
  if (given.listen.empty()) throw std::runtime_error("there is no address to listen on");
  for (const std::string& address : given.listen) {
    acceptors_.push_back(std::make_unique<transport::Acceptor>(
        io_, transport::Address(address),
        [this](transport::Listener::Accepted accepted) { accept(std::move(accepted)); }));
    addresses_.push_back(acceptors_.back()->address());
  }
}

void Hub::accept(transport::Listener::Accepted accepted) {
  if (!accepted.socket) {
    return context_.log(
        Severity::error,
        fmt::format("cannot accept connections: {}. They wait until others close; `ulimit -n` sets the limit on "
                    "file descriptors.",
                    support::error_text(accepted.error)));
  }
  // Silent peers must not keep an agent out, so the one that has waited longest makes way.
  constexpr std::size_t fewest_strangers = 1024;
  const mock::Limits& limits = context_.options.limits;
  if (strangers_.size() >= std::max(limits.max_agents, fewest_strangers)) {
    std::shared_ptr(strangers_.front())->reject("too many peers are waiting without a handshake");
  }
  transport::detect_vanished_peer(accepted.socket.get(), limits.peer_timeout);
  const bool keep_history = agents_.size() + strangers_.size() < Roster::agents_with_history;
  const auto connection = std::make_shared<Connection>(*this, std::move(accepted), keep_history);
  stranger_positions_[connection.get()] = strangers_.insert(strangers_.end(), connection);
  connection->start();
}

void Hub::admit(Connection& connection) {
  const std::size_t limit = context_.options.limits.max_agents;
  if (agents_.size() >= limit)
    return connection.reject(fmt::format("the limit of {} agents at once is reached (--max-agents)", limit));
  agents_[++last_id_] = connection.shared_from_this();
  strangers_.erase(stranger_positions_.extract(&connection).mapped());
  connection.session().admit(last_id_);
}

void Hub::reject(Connection& connection, const std::string& reason) {
  context_.log(Severity::warning, fmt::format("rejected {}: {}", connection.session().peer(), reason));
  roster_.add(mock::Rejection{connection.session().peer(), reason});
  strangers_.erase(stranger_positions_.extract(&connection).mapped());
  finish_if_idle();
}

void Hub::await_recording(std::shared_ptr<Connection> connection, profile::Profile::Ending ending,
                          std::shared_ptr<support::Descriptor> socket) {
  Session& session = connection->session();
  // Moved on into the handler, so that the recorder's thread is never the last to hold the connection.
  session.end(ending, [this, connection = std::move(connection), socket = std::move(socket)]() mutable {
    transport::asio::post(
        io_, [this, connection = std::move(connection), socket = std::move(socket)] { depart(*connection); });
  });
}

void Hub::depart(Connection& connection) {
  const std::shared_ptr<const mock::Agent> agent = connection.session().final_snapshot();
  agents_.erase(agent->id);
  roster_.add(agent);
  if (Monitor* monitor = context_.options.monitor) monitor->on_left(agent);
  finish_if_idle();
}

void Hub::stop() {
  // An agent can have come, sent everything and gone before it was accepted.
  for (const auto& acceptor : acceptors_) acceptor->accept_waiting(context_.options.limits.max_agents);
  acceptors_.clear();
  stopping_ = true;
  for (const auto& stranger : strangers_) stranger->drain_and_close(drain_grace);
  for (const auto& [id, connection] : agents_) connection->drain_and_close(drain_grace);
  finish_if_idle();
}

void Hub::finish_if_idle() {
  if (stopping_ && agents_.empty() && strangers_.empty()) work_.reset();
}

mock::Snapshot Hub::snapshot() {
  mock::Snapshot snapshot = roster_.snapshot();
  for (const auto& [id, connection] : agents_) snapshot.agents.push_back(connection->session().snapshot());
  std::ranges::sort(snapshot.agents, {}, &mock::Agent::id);
  snapshot.bytes = bytes_;
  snapshot.failed_recordings = failed_recordings_;
  if (stopping_ && last_id_ == 0) snapshot.unjudged = script::fail_all(context_.script);
  return snapshot;
}

std::vector<std::shared_ptr<const mock::Agent>> Hub::agents_to_judge(std::optional<mock::AgentId> id) {
  std::vector<std::shared_ptr<const mock::Agent>> agents;
  for (const auto& [number, connection] : agents_) {
    if (id.value_or(number) == number) agents.push_back(connection->session().snapshot());
  }
  if (!agents.empty()) return agents;
  if (auto departed = id ? roster_.find(*id) : roster_.last_to_leave()) agents.push_back(std::move(departed));
  return agents;
}

std::vector<std::shared_ptr<Connection>> Hub::connections(std::optional<mock::AgentId> id) {
  std::vector<std::shared_ptr<Connection>> found;
  for (const auto& [number, connection] : agents_) {
    if (id.value_or(number) == number && connection->open()) found.push_back(connection);
  }
  return found;
}

}  // namespace gatord::net
