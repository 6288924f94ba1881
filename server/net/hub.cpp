#include "server/net/hub.hpp"

#include <algorithm>

#include <boost/asio/post.hpp>
#include <fmt/format.h>

#include "support/error.hpp"

namespace gatord::net {
namespace {

using protocol::Severity;

/// How long a stop keeps reading from an agent that keeps sending.
constexpr support::Duration drain_grace = std::chrono::milliseconds(500);
/// How long the line is served before the sockets are looked at again.
constexpr support::Duration line_slice = std::chrono::microseconds(100);

}  // namespace

Hub::Hub(mock::Options options, Monitor* monitor)
    : work_(io_.get_executor()), context_{std::move(options), monitor}, roster_(context_.options.limits) {
  const mock::Options& given = context_.options;
  context_.set_script(given.commands, given.commands_name);
  check_limits(given.limits);
  if (!given.record_directory.empty()) {
    context_.recorder = std::make_unique<recording::Recorder>(
        given.record_directory,
        [this](const recording::Recorder::File& file) {
          roster_.count_failed_recording();
          context_.log(Severity::error, fmt::format("cannot write the recording {}: {}; ingestion goes on", file.path(),
                                                    file.error.message()));
        },
        given.keep_recordings);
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
  const auto connection = std::make_shared<Connection>(
      *this, std::move(socket), std::make_shared<Session>(context_, std::move(peer), keep_history));
  pending_positions_[connection.get()] = pending_.insert(pending_.end(), connection);
  connection->schedule();
  if (stopping_) connection->drain_and_close(drain_grace);
}

bool Hub::admit(Connection& connection) {
  if (const std::size_t limit = context_.options.limits.max_agents; agents_.size() >= limit) {
    connection.reject(fmt::format("the limit of {} agents at once is reached (--max-agents)", limit));
    return false;
  }
  agents_[++last_id_] = connection.shared_from_this();
  pending_.erase(pending_positions_.extract(&connection).mapped());
  connection.session()->admit(last_id_, connection.peer_process());
  roster_.add(connection.session());
  return true;
}

void Hub::reject(Connection& connection, const std::string& reason) {
  const Session& session = *connection.session();
  context_.log(Severity::warning, fmt::format("rejected {}: {}", session.peer(), reason));
  roster_.reject({session.peer(), reason, session.reader().began_as_agent()});
  changes_.announce();
  pending_.erase(pending_positions_.extract(&connection).mapped());
  finish_if_idle();
}

void Hub::line_up(std::shared_ptr<Connection> connection) {
  if (line_.empty()) post(io_, [this] { serve_line(); });
  line_.push_back(std::move(connection));
}

void Hub::serve_line() {
  for (const auto until = support::Clock::now() + line_slice; !line_.empty() && support::Clock::now() < until;) {
    line_.front()->step();
    line_.pop_front();
  }
  if (!line_.empty()) post(io_, [this] { serve_line(); });
}

void Hub::wake(mock::AgentId id) {
  post(io_, [this, id] {
    if (const auto agent = agents_.find(id); agent != agents_.end()) agent->second->schedule();
  });
}

void Hub::depart(std::shared_ptr<Session> session, ingest::PipeReader::Ending ending, sockets::Socket socket,
                 bool is_large) {
  leaving_.emplace(session->id(), std::move(socket));
  agents_.erase(session->id());
  const auto pace = is_large ? support::Workers::Pace::slow : support::Workers::Pace::quick;
  judges_.submit(pace, [this, session = std::move(session), ending, pace] {
    session->end(ending, [this, session, pace] {
      if (!context_.recorder) return judge(*session);
      judges_.submit(pace, [this, session] { judge(*session); });
    });
  });
}

void Hub::judge(Session& session) {
  const std::shared_ptr<const mock::Agent> agent = session.final_snapshot();
  roster_.depart(agent);
  if (Monitor* monitor = context_.monitor) monitor->on_left(agent);
  changes_.announce();
  post(io_, [this, id = agent->id] {
    leaving_.erase(id);
    finish_if_idle();
  });
}

void Hub::stop() {
  stopping_ = true;
  for (const auto& connection : pending_) connection->drain_and_close(drain_grace);
  for (const auto& [id, connection] : agents_) connection->drain_and_close(drain_grace);
  accept_last();
  finish_if_idle();
}

void Hub::stop_accepting() {
  accepting_ = false;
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
  const auto idle = [this] {
    return (stopping_ || !accepting_) && agents_.empty() && pending_.empty() && leaving_.empty();
  };
  if (idle() && ++last_rounds_ <= most_rounds) accept_last();
  if (!idle()) return;
  deserted_ = true;
  if (!stopping_) return;
  for (const sockets::Listener& listener : listeners_)
    roster_.reject(
        mock::Rejection{listener.address(), "connections were still waiting to be accepted at the stop", true});
  listeners_.clear();
  work_.reset();
}

}  // namespace gatord::net
