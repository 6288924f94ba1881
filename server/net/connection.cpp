#include "server/net/connection.hpp"

#include <sys/ioctl.h>

#include <utility>

#include <fmt/format.h>

#include "server/net/hub.hpp"

namespace gatord::net {

using support::Clock;
using transport::Stream;
using transport::Task;
using Ending = profile::Profile::Ending;

Connection::Connection(Hub& hub, transport::Listener::Accepted accepted, bool keep_history)
    : hub_(hub),
      session_(hub.context(), std::move(accepted.peer), keep_history),
      stream_(hub.io(), accepted.socket.release()),
      timer_(hub.io()),
      pause_(hub.io()),
      wake_(Clock::now() + hub.context().options.limits.handshake_timeout) {}

void Connection::start() {
  transport::spawn(hub_.io(), read_loop(shared_from_this()));
  transport::spawn(hub_.io(), timer_loop(shared_from_this()));
}

Task Connection::read_loop(std::shared_ptr<Connection> self) {
  Connection& c = *self;
  while (c.open()) {
    const bool stalled = !c.close_by_ && Clock::now() < c.stalled_until_;
    if (stalled || c.session_.must_pause()) {
      co_await transport::sleep_until(c.pause_,
                                      stalled ? c.stalled_until_ : Clock::now() + std::chrono::milliseconds(1));
      continue;
    }
    const Read result = c.read_once();
    const bool out_of_time =
        c.close_by_ && Clock::now() >= *c.close_by_ && c.session_.profile().bytes() > c.bytes_to_drain_;
    if (result == Read::end)
      c.end(Ending::by_agent);
    else if (out_of_time || (c.close_by_ && result == Read::nothing))
      c.end(Ending::by_server);
    else if (result == Read::some)
      co_await transport::yield(c.hub_.io());
    else
      co_await transport::wait_for(c.stream_, Stream::wait_read);
  }
}

Connection::Read Connection::read_once() {
  const std::span<std::uint8_t> buffer = hub_.read_buffer();
  const ssize_t size = ::recv(stream_.native_handle(), buffer.data(), buffer.size(), 0);
  if (size < 0 && (errno == EAGAIN || errno == EINTR)) return Read::nothing;
  // A reset comes only after all that the peer sent, so it is an end like any other.
  if (size <= 0) return Read::end;

  hub_.count_bytes(static_cast<std::size_t>(size));
  protocol::Bytes bytes = buffer.first(static_cast<std::size_t>(size));
  // Until the handshake, in small steps: all that follows it then belongs to an agent that has its id.
  while (session_.id() == 0 && open() && !bytes.empty()) {
    const protocol::Bytes part = bytes.first(std::min<std::size_t>(bytes.size(), session_.profile().bytes_wanted()));
    session_.receive(part);
    bytes = bytes.subspan(part.size());
    if (session_.profile().handshake_failed())
      reject(session_.profile().findings().front().message());
    else if (session_.profile().introduced())
      hub_.admit(*this);
  }
  if (!open()) return Read::end;
  session_.receive(bytes);
  if (session_.id() != 0) advance();
  return Read::some;
}

Task Connection::timer_loop(std::shared_ptr<Connection> self) {
  Connection& c = *self;
  while (c.open()) {
    if (Clock::now() < c.wake_)
      co_await transport::sleep_until(c.timer_, c.wake_);
    else if (c.session_.id() != 0)
      c.advance();
    else
      c.reject("no stream metadata within " +
               support::format_duration(c.hub_.context().options.limits.handshake_timeout));
  }
}

void Connection::advance() {
  apply(session_.advance(Clock::now()));
  const script::Time wake = session_.wake_time().value_or(script::Time::max());
  if (wake < std::exchange(wake_, wake)) timer_.cancel();
}

void Connection::apply(script::Actions actions) {
  if (close_by_ || !open()) return;
  if (actions.acknowledge && !std::exchange(acknowledged_, true)) {
    protocol::Buffer packet;
    protocol::Writer out(packet, session_.profile().order());
    write_empty_packet(out, protocol::PacketKind::acknowledgement);
    queue(std::move(packet));
  }
  for (protocol::Buffer& packet : actions.writes) queue(std::move(packet));
  if (actions.stall > support::Duration::zero()) stalled_until_ = Clock::now() + actions.stall;
  if (actions.disconnect) drain_and_close({});
}

void Connection::queue(protocol::Buffer packet) {
  if (unsent_bytes_ > max_unsent_bytes) {
    return session_.report(protocol::Code::commands_unread, "unread commands", fmt::format("{} bytes", unsent_bytes_),
                           fmt::format("at most {}", max_unsent_bytes));
  }
  unsent_bytes_ += packet.size();
  unsent_.push_back(std::move(packet));
  if (writing_) return;
  write_queued();
  writing_ = !unsent_.empty();
  if (writing_) transport::spawn(hub_.io(), write_loop(shared_from_this()));
}

void Connection::write_queued() {
  while (!unsent_.empty()) {
    protocol::Buffer& packet = unsent_.front();
    const ssize_t sent = ::send(stream_.native_handle(), packet.data(), packet.size(), MSG_NOSIGNAL);
    if (sent < 0 && (errno == EAGAIN || errno == EINTR)) return;
    // A peer that no longer listens may still have data on its way to us, so a failed write ends nothing.
    const auto done = sent < 0 ? static_cast<ssize_t>(packet.size()) : sent;
    unsent_bytes_ -= static_cast<std::size_t>(done);
    packet.erase(packet.begin(), packet.begin() + done);
    if (packet.empty()) unsent_.pop_front();
  }
}

Task Connection::write_loop(std::shared_ptr<Connection> self) {
  while (self->open() && !self->unsent_.empty()) {
    co_await transport::wait_for(self->stream_, Stream::wait_write);
    if (self->open()) self->write_queued();
  }
  self->writing_ = false;
}

void Connection::drain_and_close(support::Duration grace) {
  if (close_by_ || !open()) return;
  int waiting = 0;
  ::ioctl(stream_.native_handle(), FIONREAD, &waiting);
  bytes_to_drain_ = session_.profile().bytes() + static_cast<std::uint64_t>(waiting);
  close_by_ = Clock::now() + grace;
  stream_.cancel();
  pause_.cancel();
}

void Connection::reject(const std::string& reason) {
  close();
  hub_.reject(*this, reason);
}

void Connection::end(Ending ending) {
  if (!open()) return;
  if (session_.id() == 0)
    return reject(fmt::format("the stream ended after {} bytes, without stream metadata", session_.profile().bytes()));

  // The peer may take our closing as the sign that its recording is complete, so the socket stays open until then.
  const auto socket = std::make_shared<support::Descriptor>(stream_.release());
  close();
  hub_.await_recording(shared_from_this(), ending, socket);
}

void Connection::close() {
  boost::system::error_code ignored;
  stream_.close(ignored);
  timer_.cancel();
  pause_.cancel();
}

}  // namespace gatord::net
