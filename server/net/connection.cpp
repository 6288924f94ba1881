#include "server/net/connection.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>

#include <utility>

#include <boost/asio/post.hpp>
#include <fmt/format.h>

#include "server/net/roster.hpp"
#include "support/sockets/listener.hpp"

namespace gatord::net {
namespace {

namespace asio = boost::asio;
using sockets::ErrorCode;
using support::Clock;

ConnectionPolicy::Transport transport_of(const sockets::Socket& socket) {
  using enum ConnectionPolicy::Transport;
  if (socket.local_endpoint().protocol().family() == AF_UNIX) return local;
  return sockets::has_loopback_peer(socket) ? loopback_tcp : remote_tcp;
}

}  // namespace

Connection::Connection(Roster& roster, live::Context& context, FairQueue& turns, mock::Protocol speaks,
                       sockets::Socket socket, std::string peer)
    : roster_(roster),
      context_(context),
      turns_(turns),
      speaks_(speaks),
      peer_(std::move(peer)),
      socket_(std::move(socket)),
      peer_process_(sockets::peer_process(socket_.native_handle())),
      policy_(transport_of(socket_), Clock::now(), context.options.limits.handshake_timeout),
      handshake_(std::make_unique<live::Handshake>(speaks, context.options.limits)),
      ticket_(context.ledger.add(speaks, handshake_->identity(peer_process_), roster.tags_of(peer_))),
      timer_(context.reader) {}

template <class Function>
auto Connection::while_alive(Function function) {
  return [weak = weak_from_this(), function](const auto&... arguments) {
    if (const std::shared_ptr<Connection> self = weak.lock()) function(arguments...);
  };
}

template <class Function>
auto Connection::on_reader(Function function) {
  return [&reader = context_.reader, handler = while_alive(function)](auto... arguments) {
    post(reader, std::bind_front(handler, std::move(arguments)...));
  };
}

void Connection::start(ReceiveMemory& memory) {
  queue_ = std::make_shared<ReceiveQueue>(memory, on_reader([this] { step_soon(); }));
  step_soon();
}

void Connection::step_soon() {
  if (waits_for_turn_) return;
  waits_for_turn_ = true;
  turns_.add(last_read_size_, while_alive([this] {
               waits_for_turn_ = false;
               step();
             }));
}

void Connection::step() {
  if (!is_reading_ || loan_) return;
  const Time now = Clock::now();
  if (const std::optional<Time> until = policy_.stalled_until(now)) return wake_at(*until);
  const std::span<std::uint8_t> room = queue_->room();
  if (room.empty()) return;

  ErrorCode error;
  const std::size_t size = socket_.read_some(asio::buffer(room.data(), room.size()), error);
  if (error && error != asio::error::would_block) {
    if (error != asio::error::eof) policy_.on_error(error.value());
    return act(policy_.on_end());
  }
  if (size > 0) take(size, room);
  if (is_reading_) act(policy_.on_read(size, now));
}

void Connection::take(std::size_t size, protocol::Bytes room) {
  context_.bytes_received += size;
  last_read_size_ = size;
  if (agent_) {
    std::shared_ptr<const ReceiveQueue::Chunk> chunk = queue_->push(size);
    const protocol::Bytes bytes = chunk->bytes();
    return agent_->receive(ticket_, bytes, std::move(chunk));
  }
  handshake_->take(room.first(size));
  if (handshake_->state() == live::Handshake::State::done) return roster_.admit(*this);
  if (handshake_->state() == live::Handshake::State::failed) return roster_.reject(*this, handshake_->fault());
  if (!handshake_->began_as_agent()) return;
  context_.ledger.note_handshake(ticket_);
  context_.changes.announce();
}

void Connection::act(ConnectionPolicy::Action action) {
  using enum ConnectionPolicy::Action::Kind;
  switch (action.kind) {
    case lend:
      if (queue_->is_alone()) return this->lend();
      [[fallthrough]];
    case wait:
      wake_when_readable();
      return wake_at(action.until);
    case acknowledge: {
      const int on = 1;
      ::setsockopt(socket_.native_handle(), IPPROTO_TCP, TCP_QUICKACK, &on, sizeof on);
      return act(policy_.on_acknowledged(Clock::now()));
    }
    case read:
      return step_soon();
    case cut:
      if (!agent_) return this->close();
      agent_->cut_after_packet(ticket_, on_reader([this] { this->close(); }));
      return step_soon();
    case time_out:
      return roster_.reject(*this, fmt::format("no {} within {}", handshake_->fault(),
                                               support::format_duration(context_.options.limits.handshake_timeout)));
    case close:
      return this->close();
  }
}

void Connection::lend() {
  loan_ = std::make_shared<SocketLoan>(socket_);
  // The empty chunk keeps this queue busy, so there is only one loan at a time, and a decoder is free for the others.
  const auto receive = [loan = loan_, place = queue_->push_copy({}), &count = context_.bytes_received] {
    const protocol::Bytes bytes = loan->receive();
    count += bytes.size();
    return bytes;
  };
  agent_->receive_from(ticket_, receive, on_reader([this] { end_loan(); }));
}

void Connection::end_loan() {
  const int error = loan_->give_back(socket_);
  loan_.reset();
  if (error != 0) policy_.on_error(error);
  send_queued();
  step();
}

void Connection::wake_when_readable() {
  if (waits_for_input_) return;
  waits_for_input_ = true;
  socket_.async_wait(sockets::Socket::wait_read, while_alive([this](ErrorCode /*cancelled*/) {
                       waits_for_input_ = false;
                       step_soon();
                     }));
}

void Connection::wake_at(Time time) {
  // A step that comes early costs less than setting the timer at each read.
  if (time >= timer_set_for_) return;
  timer_set_for_ = time;
  timer_.expires_at(time);
  timer_.async_wait(while_alive([this](ErrorCode cancelled) {
    if (cancelled) return;
    timer_set_for_ = Time::max();
    step();
  }));
}

void Connection::join(std::shared_ptr<live::LiveAgent> agent) {
  agent_ = std::move(agent);
  policy_.on_admitted();
  link_ = std::make_shared<live::Link>();
  link_->give = on_reader([this](const live::Orders& orders) { obey(orders); });
  live::Stream::Setup setup{link_};
  // A bridge or a replay speaks for another process, whose clock is not ours.
  const protocol::Metadata* metadata = handshake_->metadata();
  if (metadata != nullptr && peer_process_ != 0 && metadata->pid == peer_process_) setup.connected_ns = connected_ns_;
  is_local_armnn_ =
      metadata != nullptr && peer_process_ != 0 && !protocol::release_of(metadata->software_version).empty();
  if (policy_.is_draining()) agent_->stop_commands();
  std::shared_ptr<const ReceiveQueue::Chunk> chunk = queue_->push_copy(handshake_->bytes());
  const protocol::Bytes bytes = chunk->bytes();
  agent_->open(ticket_, std::move(setup), bytes, std::move(chunk));
  handshake_.reset();
}

void Connection::obey(const live::Orders& orders) {
  if (loan_) loan_->recall();
  // Also after the stream's end: a peer that has closed only its own direction still gets what was promised.
  protocol::Writer(unsent_).bytes(orders.bytes);
  send_queued();
  if (orders.stall_until) {
    policy_.stall(*orders.stall_until);
    step_soon();
  }
  if (orders.disconnect) drain_and_close(ingest::Ending::on_purpose);
}

void Connection::send_queued() {
  if (loan_ || waits_to_send_ || unsent_.empty()) return;
  ErrorCode error;
  std::size_t size = socket_.write_some(asio::buffer(unsent_), error);
  // A peer that no longer listens may still have data on its way to us, so a failed write ends nothing.
  if (error && error != asio::error::would_block) {
    policy_.on_error(error.value());
    size = unsent_.size();
  }
  link_->unsent_bytes -= size;
  unsent_ = protocol::Buffer(unsent_.begin() + static_cast<std::ptrdiff_t>(size), unsent_.end());
  if (unsent_.empty()) return;
  waits_to_send_ = true;
  socket_.async_wait(sockets::Socket::wait_write, while_alive([this](ErrorCode /*cancelled*/) {
                       waits_to_send_ = false;
                       send_queued();
                     }));
}

std::size_t Connection::unread_bytes() {
  int count = 0;
  ::ioctl(loan_ ? loan_->descriptor() : socket_.native_handle(), FIONREAD, &count);
  return static_cast<std::size_t>(count);
}

mock::AgentId Connection::unread_agent() {
  const bool is_behind = agent_ && unread_bytes() > 0 && !policy_.stalled_until(Clock::now());
  return is_behind ? agent_->id() : 0;
}

void Connection::drain_and_close(ingest::Ending cause) {
  if (!is_reading_ || policy_.is_draining()) return;
  if (loan_) loan_->recall();
  policy_.drain(cause, unread_bytes(), Clock::now());
  if (agent_) agent_->stop_commands();
  step_soon();
}

void Connection::stop_reading() { is_reading_ = false; }

void Connection::close() {
  if (!is_reading_) return;
  if (!agent_) {
    return roster_.reject(*this, fmt::format("the stream ended after {} bytes, without {}", handshake_->bytes().size(),
                                             handshake_->fault()));
  }
  stop_reading();
  // The judge is then the last to hold the agent. Freeing a large one here would hold up the reader.
  roster_.depart(*this, std::exchange(agent_, nullptr), policy_.ending());
}

}  // namespace gatord::net
