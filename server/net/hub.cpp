#include "server/net/hub.hpp"

#include <algorithm>

#include <boost/asio/post.hpp>
#include <fmt/format.h>

#include "server/net/pipe_feed.hpp"
#include "server/net/thread_feed.hpp"
#include "server/verdict/records.hpp"
#include "support/error.hpp"
#include "support/text/text.hpp"

namespace gatord::net {
namespace {

using protocol::Severity;

/// How long the line is served before the sockets are looked at again.
constexpr support::Duration line_slice = std::chrono::microseconds(100);

/// As far as it is known before the peer is an agent.
ledger::Identity identity_of(const Connection& connection) {
  ledger::Identity identity;
  if (connection.peer_process() != 0) identity.pid = connection.peer_process();
  if (const std::optional<Feed::Process> process = connection.feed()->process()) {
    identity.pid = process->pid;
    if (!process->name.empty()) identity.process = process->name;
  }
  return identity;
}

}  // namespace

Hub::Hub(mock::Options options, Monitor* monitor, Guests* guests)
    : work_(io_.get_executor()),
      context_{std::move(options), monitor},
      ledger_({context_.options.limits.keep_agents, context_.options.limits.keep_memory}) {
  const mock::Options& given = context_.options;
  context_.set_script(given.commands, given.commands_name);
  check_limits(given.limits);
  if (!given.record_directory.empty()) {
    context_.recorder = std::make_unique<recording::Recorder>(
        given.record_directory,
        [this](const recording::Recorder::File& file) {
          ++failed_recordings_;
          context_.log(Severity::error, fmt::format("cannot write the recording {}: {}; ingestion goes on", file.path(),
                                                    file.error.message()));
        },
        given.keep_recordings);
  }
  const auto add_parent = [this](sockets::Socket socket, const std::string& /*peer*/) {
    if (!stopping_) processes_.add_parent(std::move(socket));
  };
  const auto log_error = [this](sockets::ErrorCode error) {
    context_.log(Severity::error,
                 "cannot accept connections: " + error.message() +
                     ". They wait until others close; `ulimit -n` sets the limit on file descriptors.");
  };
  const Listeners::Handlers handlers{std::bind_front(&Hub::accept, this, mock::Protocol::pipe),
                                     std::bind_front(&Hub::accept, this, mock::Protocol::annotate), add_parent,
                                     log_error};
  listeners_.open(io_, given, handlers);
  if (guests != nullptr) listeners_.open_fixed(io_, *guests, handlers);
  if (!listeners_.of_annotations.empty()) protocols_.insert(mock::Protocol::annotate);
}

bool Hub::has_room_for_history() const { return agent_count() + pending_.size() < ledger::Ledger::agents_with_history; }

void Hub::accept(mock::Protocol speaks, sockets::Socket socket, const std::string& peer) {
  // Silent peers must not keep an agent out, so the one that has waited longest makes way.
  constexpr std::size_t fewest_pending = 1024;
  const mock::Limits& limits = context_.options.limits;
  if (pending_.size() >= std::max(limits.max_agents, fewest_pending)) {
    std::shared_ptr(pending_.front())->evict("too many peers are waiting without a handshake");
  }
  sockets::detect_vanished_peer(socket, limits.peer_timeout);
  std::shared_ptr<Feed> feed;
  if (speaks == mock::Protocol::pipe)
    feed = std::make_shared<PipeFeed>(context_, peer, has_room_for_history());
  else
    feed = std::make_shared<ThreadFeed>(context_, peer);
  const auto connection = std::make_shared<Connection>(*this, std::move(socket), std::move(feed));
  connection->set_ticket(ledger_.add(speaks, identity_of(*connection)));
  if (accepting_) last_in_time_ = connection->ticket();
  if (speaks == mock::Protocol::annotate) greeting_peers_.insert(connection->peer_process());
  pending_positions_[connection.get()] = pending_.insert(pending_.end(), connection);
  connection->schedule();
  if (stopping_) connection->drain_and_close(stop_cause_);
}

bool Hub::came_too_late(const Connection& connection) const {
  return connection.feed()->reads_handshake_alone() && connection.ticket() > last_in_time_;
}

void Hub::forget_pending(Connection& connection) {
  if (connection.feed()->reads_handshake_alone()) {
    greeting_peers_.erase(greeting_peers_.find(connection.peer_process()));
    if (processes_.has_idle()) post(io_, [this] { settle_processes(); });
  }
  pending_.erase(pending_positions_.extract(&connection).mapped());
}

bool Hub::admit(Connection& connection) {
  const std::uint32_t peer = connection.peer_process();
  auto* thread = dynamic_cast<ThreadFeed*>(connection.feed().get());
  const AnnotatingProcesses::Key key =
      thread != nullptr ? processes_.key_of(*thread, peer) : AnnotatingProcesses::Key();
  const bool is_new = thread == nullptr || !processes_.knows(key);
  // The listeners stay open for the further threads of the processes that are known.
  if (is_new && came_too_late(connection)) {
    connection.reject("the server is stopping");
    return false;
  }
  if (const std::size_t limit = context_.options.limits.max_agents; is_new && agent_count() >= limit) {
    connection.reject(fmt::format("the limit of {} agents at once is reached (--max-agents)", limit));
    return false;
  }
  const ledger::Ledger::Ticket ticket = connection.ticket();
  if (thread != nullptr) {
    threads_[thread] = connection.shared_from_this();
    if (is_new)
      enter_in_ledger(ticket, processes_.add(key, *thread, peer, ledger_.number(ticket), has_room_for_history()));
    else
      ledger_.withdraw(ticket);
    processes_.join(key, *thread);
  } else {
    const mock::AgentId id = ledger_.number(ticket);
    agents_[id] = connection.shared_from_this();
    dynamic_cast<PipeFeed&>(*connection.feed()).admit(id, peer);
    enter_in_ledger(ticket, connection.feed()->session());
  }
  forget_pending(connection);
  return true;
}

void Hub::enter_in_ledger(ledger::Ledger::Ticket ticket, const std::shared_ptr<Session>& session) {
  const protocol::Metadata& metadata = *session->model().metadata();
  ledger_.admit(ticket, {metadata.pid, metadata.process_name}, std::bind_front(&Session::record, session));
}

void Hub::lose(ledger::Ledger::Ticket ticket, ledger::Identity identity, mock::Protocol speaks,
               mock::Rejection rejection) {
  rejection.id = ledger_.number(ticket);
  ledger_.lose(ticket, std::move(identity), verdict::record_of_lost(std::move(rejection), speaks, context_.script()));
}

void Hub::reject(Connection& connection, const std::string& reason) {
  const Feed& feed = *connection.feed();
  context_.log(Severity::warning, fmt::format("rejected {}: {}", feed.peer(), reason));
  const mock::Protocol speaks = feed.reads_handshake_alone() ? mock::Protocol::annotate : mock::Protocol::pipe;
  if (feed.began_as_agent() && !came_too_late(connection))
    lose(connection.ticket(), identity_of(connection), speaks, {feed.peer(), reason, true});
  else
    ledger_.reject(connection.ticket(), {feed.peer(), reason});
  changes_.announce();
  forget_pending(connection);
  finish_if_idle();
}

void Hub::catch_up(std::function<void()> done, std::size_t round) {
  // Enough for a full backlog; past it, peers keep coming.
  constexpr std::size_t most_rounds = 128;
  bool has_more = false;
  bool is_stuck = false;
  for (std::list<sockets::Listener>* listeners : {&listeners_.of_pipe, &listeners_.of_annotations}) {
    for (sockets::Listener& listener : *listeners) {
      if (!stopping_) listener.accept_waiting(sockets::Listener::batch);
      if (!listener.has_waiting()) continue;
      if (stopping_ || listener.is_failing())
        is_stuck = true;
      else
        has_more = true;
    }
  }
  has_backlog_ = is_stuck;
  // Either runs behind the first turns of the new connections.
  if (has_more && round < most_rounds)
    post(io_, [this, done = std::move(done), round] { catch_up(done, round + 1); });
  else
    post(io_, std::move(done));
}

std::vector<std::shared_ptr<Session>> Hub::sessions_of(const std::vector<mock::AgentId>& agents) const {
  std::vector<std::shared_ptr<Session>> sessions;
  for (const mock::AgentId id : agents) {
    const auto agent = agents_.find(id);
    if (agent != agents_.end() && !agent->second->feed()->closing())
      sessions.push_back(agent->second->feed()->session());
  }
  return sessions;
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

void Hub::depart(std::shared_ptr<Feed> feed, Feed::Ending ending, sockets::Socket socket, bool is_large) {
  const auto pace = is_large ? support::Workers::Pace::slow : support::Workers::Pace::quick;
  std::function<void()> flushed = [this, feed, pace] {
    if (!context_.recorder) return judge(*feed->session());
    judges_.submit(pace, [this, feed] { judge(*feed->session()); });
  };
  if (threads_.erase(feed.get()) == 0) {
    leaving_.emplace(feed->id(), std::move(socket));
    agents_.erase(feed->id());
  } else {
    ending_threads_.emplace(feed.get(), std::move(socket));
    flushed = [this, feed] { post(io_, [this, feed] { end_thread(*feed); }); };
  }
  judges_.submit(pace, [feed = std::move(feed), ending, flushed = std::move(flushed)] { feed->end(ending, flushed); });
}

void Hub::end_thread(const Feed& feed) {
  sockets::Socket socket = std::move(ending_threads_.extract(&feed).mapped());
  processes_.leave(*feed.session());
  settle_processes();
  if (const auto judged = leaving_.find(feed.id()); judged != leaving_.end()) judged->second = std::move(socket);
}

void Hub::settle_processes() {
  if (!processes_.has_idle()) return;
  // A process can have exited with threads that are still waiting to be accepted.
  for (sockets::Listener& listener : listeners_.of_annotations) listener.accept_waiting(sockets::Listener::batch);
  const bool has_backlog = std::ranges::any_of(listeners_.of_annotations, &sockets::Listener::has_waiting);
  const auto may_get_thread = [&](std::uint32_t peer) {
    return greeting_peers_.contains(peer) || (has_backlog && !greeting_peers_.empty());
  };
  for (const AnnotatingProcesses::Process& process : processes_.take_departed(may_get_thread)) {
    process.session->begin_closing();
    leaving_.emplace(process.session->id(), sockets::Socket(io_));
    const auto submit = [this, session = process.session] {
      judges_.submit(support::Workers::Pace::quick, [this, session] { judge(*session); });
    };
    if (process.folder)
      context_.recorder->close(process.folder, {}, submit);
    else
      submit();
  }
}

void Hub::judge(Session& session) {
  const ledger::Record record = session.final_record();
  // Whether a line was meant for this agent can depend on agents that are still to come.
  const std::shared_ptr<const mock::Agent> agent =
      verdict::judge({{record}}, record.facts->script, {.may_come = protocols_}).agents.front();
  for (const mock::Reason& reason : agent->verdict.reasons) {
    if (reason.state == mock::State::failed)
      context_.log(Severity::error, fmt::format("agent {}: {}", agent->id, reason.message));
  }
  context_.log(Severity::note, fmt::format("agent {} left after {} and {}", agent->id,
                                           support::counted(agent->capture_count, "capture"),
                                           support::counted(agent->timeline.inferences.count, "inference")));
  ledger_.finish(record);
  if (Monitor* monitor = context_.monitor) monitor->on_left(agent);
  changes_.announce();
  post(io_, [this, id = agent->id] {
    leaving_.erase(id);
    finish_if_idle();
  });
}

void Hub::stop(ingest::Ending cause) {
  stop_cause_ = cause;
  stopping_ = true;
  for (const auto& connection : pending_) connection->drain_and_close(stop_cause_);
  for (const auto& [id, connection] : agents_) connection->drain_and_close(stop_cause_);
  for (const auto& [feed, connection] : threads_) connection->drain_and_close(stop_cause_);
  if (cause == ingest::Ending::by_stop) processes_.cut_off_idle();
  processes_.close_parents();
  accept_last();
  finish_if_idle();
}

void Hub::stop_accepting() {
  for (sockets::Listener& listener : listeners_.of_annotations) listener.accept_waiting(accepting_ ? SOMAXCONN : 0);
  accepting_ = false;
  close_listeners();
  finish_if_idle();
}

void Hub::close_listeners() {
  for (sockets::Listener& listener : listeners_.of_pipe) listener.close_when_empty();
  // The further threads of a process that is connected must still be heard.
  if (processes_.size() > 0) return;
  for (sockets::Listener& listener : listeners_.of_annotations) listener.close_when_empty();
}

// An agent can have come, sent everything and gone before it was accepted.
void Hub::accept_last() {
  const std::size_t room = std::min(sockets::Listener::batch, context_.options.limits.max_agents - agents_.size());
  for (std::list<sockets::Listener>* listeners : {&listeners_.of_pipe, &listeners_.of_annotations}) {
    for (auto listener = listeners->begin(); listener != listeners->end();) {
      listener->stop_accepting();
      listener->accept_waiting(room - std::min(room, pending_.size()));
      listener = listener->has_waiting() ? std::next(listener) : listeners->erase(listener);
    }
  }
}

void Hub::finish_if_idle() {
  // Enough for a full backlog; past it, peers keep coming.
  constexpr std::uint64_t most_rounds = 1U << 15;
  const auto idle = [this] {
    return (stopping_ || !accepting_) && agent_count() == 0 && pending_.empty() && leaving_.empty();
  };
  if (idle() && ++last_rounds_ <= most_rounds) stopping_ ? accept_last() : close_listeners();
  if (!idle()) return;
  has_no_peers_ = true;
  if (!stopping_) return;
  listeners_.of_pipe.splice(listeners_.of_pipe.end(), listeners_.of_annotations);
  for (const sockets::Listener& listener : listeners_.of_pipe)
    lose(ledger_.add(mock::Protocol::pipe, {}), {}, mock::Protocol::pipe,
         {listener.address(), "connections were still waiting to be accepted at the stop", true});
  listeners_.of_pipe.clear();
  work_.reset();
}

}  // namespace gatord::net
