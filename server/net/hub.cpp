#include "server/net/hub.hpp"

#include <algorithm>

#include <boost/asio/post.hpp>
#include <fmt/format.h>

#include "server/script/parser.hpp"
#include "support/error.hpp"

namespace gatord::net {
namespace {

using protocol::Severity;

/// How long a stop keeps reading from an agent that keeps sending.
constexpr support::Duration drain_grace = std::chrono::milliseconds(500);

}  // namespace

Hub::Hub(mock::Options options, Monitor* monitor)
    : work_(io_.get_executor()), context_{std::move(options), monitor}, departed_(context_.options.limits.keep_agents) {
  const mock::Options& given = context_.options;
  context_.script = script::parse_script(given.commands, given.commands_name,
                                         given.gatordmock_syntax ? script::Syntax::gatordmock : script::Syntax::strict);
  check_limits(given.limits);
  for (const std::string& warning : context_.script.warnings) context_.log(Severity::warning, warning);
  if (!given.record_directory.empty()) {
    context_.recorder =
        std::make_unique<recording::Recorder>(given.record_directory, [this](const recording::Recorder::File& file) {
          ++failed_recordings_;
          context_.log(Severity::error, fmt::format("cannot write the recording {}: {}; ingestion goes on", file.path,
                                                    file.error.message()));
        });
  }
  if (given.listen.empty()) throw support::Error("there is no address to listen on");
  const sockets::Listener::Handlers handlers{
      std::bind_front(&Hub::accept, this), [this](sockets::ErrorCode error) {
        context_.log(Severity::error,
                     "cannot accept connections: " + error.message() +
                         ". They wait until others close; `ulimit -n` sets the limit on file descriptors.");
      }};
  for (const std::string& address : given.listen)
    addresses_.push_back(listeners_.emplace_back(io_, sockets::Address(address), handlers).address());
}

void Hub::accept(sockets::Socket socket, std::string peer) {
  // Silent peers must not keep an agent out, so the one that has waited longest makes way.
  constexpr std::size_t fewest_pending = 1024;
  const mock::Limits& limits = context_.options.limits;
  if (pending_.size() >= std::max(limits.max_agents, fewest_pending)) {
    std::shared_ptr(pending_.front())->evict("too many peers are waiting without a handshake");
  }
  sockets::detect_vanished_peer(socket, limits.peer_timeout);
  const bool keep_history = agents_.size() + pending_.size() < DepartedPeers::agents_with_history;
  const auto connection = std::make_shared<Connection>(*this, std::move(socket), std::move(peer), keep_history);
  pending_positions_[connection.get()] = pending_.insert(pending_.end(), connection);
  connection->start();
  if (stopping_) connection->drain_and_close(drain_grace);
}

void Hub::admit(Connection& connection) {
  const std::size_t limit = context_.options.limits.max_agents;
  if (agents_.size() >= limit)
    return connection.reject(fmt::format("the limit of {} agents at once is reached (--max-agents)", limit));
  agents_[++last_id_] = connection.shared_from_this();
  pending_.erase(pending_positions_.extract(&connection).mapped());
  connection.session().admit(last_id_);
}

void Hub::reject(Connection& connection, const std::string& reason) {
  context_.log(Severity::warning, fmt::format("rejected {}: {}", connection.session().peer(), reason));
  departed_.add(mock::Rejection{connection.session().peer(), reason, connection.session().reader().began_as_agent()});
  pending_.erase(pending_positions_.extract(&connection).mapped());
  finish_if_idle();
}

void Hub::await_recording(std::shared_ptr<Connection> connection, ingest::PipeReader::Ending ending,
                          sockets::Socket socket) {
  Session& session = connection->session();
  // Moved on into the handler, so that the recorder's thread is never the last to hold the connection.
  session.end(ending, [this, connection = std::move(connection),
                       socket = std::make_shared<sockets::Socket>(std::move(socket))]() mutable {
    sockets::asio::post(
        io_, [this, connection = std::move(connection), socket = std::move(socket)] { depart(*connection); });
  });
}

void Hub::depart(Connection& connection) {
  const std::shared_ptr<const mock::Agent> agent = connection.session().final_snapshot();
  agents_.erase(agent->id);
  departed_.add(agent);
  if (Monitor* monitor = context_.monitor) monitor->on_left(agent);
  finish_if_idle();
}

void Hub::stop() {
  stopping_ = true;
  for (const auto& connection : pending_) connection->drain_and_close(drain_grace);
  for (const auto& [id, connection] : agents_) connection->drain_and_close(drain_grace);
  accept_last();
  finish_if_idle();
}

// An agent can have come, sent everything and gone before it was accepted.
void Hub::accept_last() {
  constexpr std::size_t batch = 256;
  const std::size_t room = std::min(batch, context_.options.limits.max_agents - agents_.size());
  for (auto listener = listeners_.begin(); listener != listeners_.end();) {
    listener->stop_accepting();
    listener->accept_waiting(room - std::min(room, pending_.size()));
    listener = listener->has_waiting() ? std::next(listener) : listeners_.erase(listener);
  }
}

void Hub::finish_if_idle() {
  // Enough for a full backlog; past it, peers keep coming.
  constexpr std::uint64_t most_rounds = 1U << 15;
  const auto idle = [this] { return stopping_ && agents_.empty() && pending_.empty(); };
  if (idle() && ++last_rounds_ <= most_rounds) accept_last();
  if (!idle()) return;
  for (const sockets::Listener& listener : listeners_)
    departed_.add(
        mock::Rejection{listener.address(), "connections were still waiting to be accepted at the stop", true});
  listeners_.clear();
  work_.reset();
}

mock::Snapshot Hub::snapshot() {
  mock::Snapshot snapshot = departed_.snapshot();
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
  if (auto departed = id ? departed_.find(*id) : departed_.last_to_leave()) agents.push_back(std::move(departed));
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
