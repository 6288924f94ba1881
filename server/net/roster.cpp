#include "server/net/roster.hpp"

#include <algorithm>
#include <utility>

#include <boost/asio/post.hpp>
#include <fmt/format.h>

#include "server/model/labels.hpp"
#include "server/verdict/records.hpp"
#include "support/files/processes.hpp"

namespace gatord::net {

using mock::Protocol;

Roster::Roster(Commons& commons, std::shared_ptr<live::Origin> origin, Listeners& listeners,
               std::function<void()> on_empty)
    : commons_(commons),
      context_(commons.context),
      origin_(std::move(origin)),
      listeners_(listeners),
      on_empty_(std::move(on_empty)) {}

ledger::Tags Roster::tags_of(const std::string& peer) const {
  ledger::Tags tags{origin_->facts.session, origin_->facts.labels};
  const sockets::Address address(peer);
  if (address.kind() == sockets::Address::Kind::tcp) tags.labels[model::peer_label] = address.name();
  return tags;
}

void Roster::add(Protocol speaks, sockets::Socket socket, std::string peer) {
  constexpr std::size_t fewest_pending = 1024;
  const mock::Limits& limits = context_.options.limits;
  if (pending_.size() >= std::max(limits.max_agents, fewest_pending)) evict_oldest_pending();
  sockets::detect_vanished_peer(socket, limits.peer_timeout);
  const auto connection =
      std::make_shared<Connection>(*this, context_, commons_.turns, speaks, std::move(socket), std::move(peer));
  last_ticket_ = connection->ticket();
  connections_.emplace(last_ticket_, connection);
  pending_.insert(last_ticket_);
  if (speaks == Protocol::annotate) pending_threads_.insert(connection->peer_process());
  connection->start(commons_.memory);
  if (stop_cause_) connection->drain_and_close(*stop_cause_);
  context_.changes.announce();
}

// Silent peers must not keep an agent out, so the one that has waited longest makes way.
void Roster::evict_oldest_pending() {
  const std::shared_ptr<Connection> oldest = connections_.at(*pending_.begin());
  // Its handshake may lie unread.
  oldest->step();
  if (pending_.contains(oldest->ticket())) reject(*oldest, "too many peers are waiting without a handshake");
}

void Roster::add_parent(sockets::Socket socket) {
  if (!stop_cause_) processes_.add_parent(std::move(socket));
}

void Roster::add_lost(const std::string& peer, const std::string& reason) {
  lose(context_.ledger.add(Protocol::pipe, {}, {origin_->facts.session, origin_->facts.labels}), {}, Protocol::pipe,
       {peer, reason, true});
}

void Roster::refuse_new_processes() { last_ticket_in_time_ = std::min(last_ticket_in_time_, last_ticket_); }

bool Roster::came_too_late(const Connection& connection) const {
  return connection.speaks() == Protocol::annotate && connection.ticket() > last_ticket_in_time_;
}

bool Roster::is_local(const protocol::Metadata& metadata, std::uint32_t peer) const {
  if (peer != 0) return peer == metadata.pid;
  // A program under `run` comes over TCP, but so does a replay of another process.
  if (!origin_->facts.runs_program || origin_->facts.is_remote) return false;
  const std::string name = support::process_status(metadata.pid, "Name:\t");
  return !name.empty() && metadata.process_name.starts_with(name);
}

void Roster::admit(Connection& connection) {
  const live::Handshake& handshake = *connection.handshake();
  const bool is_pipe = connection.speaks() == Protocol::pipe;
  const std::uint32_t peer = connection.peer_process();
  const AnnotatingProcesses::Key key = processes_.key_of(handshake.greeting(), peer);
  if (const Agent known = is_pipe ? nullptr : processes_.find(key)) {
    context_.ledger.withdraw(connection.ticket());
    processes_.add_thread(key, known, peer);
    connection.join(known);
    return end_pending(connection);
  }
  const std::size_t limit = context_.options.limits.max_agents;
  if (came_too_late(connection)) return reject(connection, "the server is stopping");
  if (commons_.agents >= limit)
    return reject(connection, fmt::format("the limit of {} agents at once is reached (--max-agents)", limit));

  const live::LiveAgent::Setup setup{
      .id = context_.ledger.number(connection.ticket()),
      .peer = connection.peer(),
      .keeps_history = commons_.agents < ledger::Ledger::agents_with_history,
      .speaks = connection.speaks(),
      .metadata = is_pipe ? *handshake.metadata() : processes_.metadata_of(key, handshake.greeting(), peer),
      .is_gator_py = key.is_gator_py,
      .origin = origin_,
      .labels = tags_of(connection.peer()).labels,
      .is_local = is_pipe ? is_local(*handshake.metadata(), peer) : processes_.is_local(key, peer)};
  ++commons_.agents;
  const auto agent = std::make_shared<live::LiveAgent>(context_, setup);
  if (is_pipe)
    pipe_agents_.emplace(setup.id, agent);
  else
    processes_.add_thread(key, agent, peer);
  connection.join(agent);
  context_.ledger.admit(connection.ticket(), {setup.metadata.pid, setup.metadata.process_name},
                        std::bind_front(&live::LiveAgent::record, agent));
  end_pending(connection);
}

void Roster::reject(Connection& connection, const std::string& reason) {
  const live::Handshake& handshake = *connection.handshake();
  connection.stop_reading();
  if (context_.monitor != nullptr) {
    if (const auto observer = context_.monitor->observe(0)) handshake.echo(*observer);
  }
  context_.log(protocol::Severity::warning, fmt::format("rejected {}: {}", connection.peer(), reason));
  if (handshake.began_as_agent() && !came_too_late(connection))
    lose(connection.ticket(), handshake.identity(connection.peer_process()), connection.speaks(),
         {connection.peer(), reason, true});
  else
    context_.ledger.reject(connection.ticket(), {connection.peer(), reason});
  end_pending(connection);
  connections_.erase(connection.ticket());
  report_if_empty();
}

void Roster::lose(Ticket ticket, ledger::Identity identity, Protocol speaks, mock::Rejection rejection) {
  rejection.id = context_.ledger.number(ticket);
  context_.ledger.lose(ticket, std::move(identity),
                       verdict::record_of_lost(std::move(rejection), speaks, context_.script_of(*origin_)));
}

void Roster::end_pending(const Connection& connection) {
  pending_.erase(connection.ticket());
  context_.changes.announce();
  if (connection.speaks() != Protocol::annotate) return;
  pending_threads_.erase(pending_threads_.find(connection.peer_process()));
  if (processes_.has_idle()) post(context_.reader, [this] { settle_processes(); });
}

live::LiveAgent::Done Roster::on_reader(std::function<void()> function) const {
  return [&reader = context_.reader, function = std::move(function)] { post(reader, function); };
}

void Roster::depart(Connection& connection, const Agent& agent, live::Ending ending) {
  const Ticket ticket = connection.ticket();
  if (connection.speaks() == Protocol::annotate)
    return agent->close(ticket, ending, on_reader([this, ticket, id = agent->id()] { end_thread(ticket, id); }));
  pipe_agents_.erase(agent->id());
  --commons_.agents;
  if (stop_cause_ == ending.cause && connection.is_local_armnn()) {
    if (!commons_.drain) commons_.drain.emplace();
    commons_.drain->add(connection.release());
  }
  const auto on_judged = expect_judgement(agent->id());
  leaving_[agent->id()] = std::move(connections_.extract(ticket).mapped());
  agent->close(ticket, ending, [agent, on_judged] { agent->leave(on_judged); });
}

void Roster::end_thread(Ticket ticket, mock::AgentId id) {
  const std::shared_ptr<Connection> connection = std::move(connections_.extract(ticket).mapped());
  processes_.end_thread(id);
  settle_processes();
  if (const auto judged = leaving_.find(id); judged != leaving_.end()) judged->second = connection;
}

void Roster::settle_processes() {
  if (!processes_.has_idle()) return;
  // A process can have exited with threads that are still waiting to be accepted.
  bool has_backlog = false;
  for (Listeners* listeners : std::set{&listeners_, commons_.own_listeners}) {
    for (sockets::Listener& listener : listeners->of_annotations) {
      listener.accept_waiting(sockets::Listener::batch);
      has_backlog = has_backlog || listener.has_waiting();
    }
  }
  const auto may_get_thread = [&](std::uint32_t peer) {
    return pending_threads_.contains(peer) || (has_backlog && !pending_threads_.empty());
  };
  for (const Agent& agent : processes_.take_departed(may_get_thread)) {
    --commons_.agents;
    agent->leave(expect_judgement(agent->id()));
  }
}

live::LiveAgent::Done Roster::expect_judgement(mock::AgentId id) {
  leaving_.emplace(id, nullptr);
  return on_reader([this, id] {
    leaving_.erase(id);
    report_if_empty();
  });
}

void Roster::report_if_empty() {
  if (is_empty()) post(context_.reader, on_empty_);
}

void Roster::stop(ingest::Ending cause) {
  stop_cause_ = cause;
  for (const auto& [ticket, connection] : connections_) connection->drain_and_close(cause);
  if (cause == ingest::Ending::by_stop) processes_.cut_off_idle();
  processes_.close_parents();
}

std::size_t Roster::free_places() const {
  const std::size_t limit = context_.options.limits.max_agents;
  return limit - std::min(limit, commons_.agents - processes_.size() + pending_.size());
}

std::vector<Roster::Agent> Roster::find_pipe_agents(const std::vector<mock::AgentId>& ids) const {
  std::vector<Agent> agents;
  for (const auto& [id, agent] : pipe_agents_) {
    if (std::ranges::binary_search(ids, id)) agents.push_back(agent);
  }
  return agents;
}

std::set<mock::AgentId> Roster::unread_agents() const {
  std::set<mock::AgentId> ids;
  for (const auto& [ticket, connection] : connections_) {
    if (const mock::AgentId id = connection->unread_agent()) ids.insert(id);
  }
  return ids;
}

}  // namespace gatord::net
