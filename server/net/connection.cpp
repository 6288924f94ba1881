#include "server/net/connection.hpp"

#include <utility>

#include <boost/asio/post.hpp>
#include <boost/asio/write.hpp>
#include <fmt/format.h>

#include "server/net/hub.hpp"

namespace gatord::net {

namespace asio = boost::asio;
using sockets::Task;
using support::Clock;
using Ending = ingest::PipeReader::Ending;

Connection::Connection(Hub& hub, sockets::Socket socket, std::string peer, bool keep_history)
    : hub_(hub),
      session_(hub.context(), std::move(peer), keep_history),
      socket_(std::move(socket)),
      timer_(hub.io()),
      pause_(hub.io()),
      wake_(Clock::now() + hub.context().options.limits.handshake_timeout) {}

void Connection::start() {
  sockets::spawn(hub_.io(), read_loop(shared_from_this()));
  sockets::spawn(hub_.io(), timer_loop(shared_from_this()));
}

Task Connection::read_loop(std::shared_ptr<Connection> self) {
  Connection& c = *self;
  for (bool was_full = false; c.open();) {
    const bool stalled = !c.close_by_ && Clock::now() < c.stalled_until_;
    if (stalled || c.session_.must_pause()) {
      co_await sockets::sleep_until(c.pause_, stalled ? c.stalled_until_ : Clock::now() + std::chrono::milliseconds(1));
      continue;
    }
    const std::uint64_t bytes_before = c.session_.model().stream.bytes;
    const Read result = c.read_once();
    const std::uint64_t bytes = c.session_.model().stream.bytes;
    // What a TCP peer had sent can still be on its way, and follows once there is room.
    constexpr std::uint64_t large_read = 16U << 10;
    const bool more_may_follow =
        std::exchange(was_full, bytes - bytes_before >= large_read) && c.bytes_to_drain_ > bytes;
    if (result == Read::end)
      c.end(Ending::by_agent);
    else if (c.close_by_ && result == Read::nothing && more_may_follow)
      co_await sockets::sleep_until(c.pause_, Clock::now() + std::chrono::milliseconds(50));
    else if (c.close_by_ && (result == Read::nothing || (Clock::now() >= *c.close_by_ && bytes > c.bytes_to_drain_)))
      c.end(Ending::by_server);
    else if (result == Read::some)
      co_await asio::post(c.hub_.io(), asio::use_awaitable);
    else
      co_await c.socket_.async_wait(sockets::Socket::wait_read, sockets::with_error);
  }
}

Connection::Read Connection::read_once() {
  const std::span<std::uint8_t> buffer = hub_.read_buffer();
  sockets::ErrorCode error;
  protocol::Bytes bytes = buffer.first(socket_.read_some(asio::buffer(buffer.data(), buffer.size()), error));
  // A reset comes only after all that the peer sent, so it is an end like any other.
  if (error) return error == asio::error::would_block ? Read::nothing : Read::end;

  hub_.count_bytes(bytes.size());
  // Until the handshake, in small steps: all that follows it then belongs to an agent that has its id.
  while (session_.id() == 0 && open() && !bytes.empty()) {
    const protocol::Bytes part = bytes.first(std::min<std::size_t>(bytes.size(), session_.reader().bytes_wanted()));
    session_.receive(part);
    bytes = bytes.subspan(part.size());
    if (session_.reader().handshake_failed())
      reject(session_.model().findings.list().front().message());
    else if (session_.model().metadata() != nullptr)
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
      co_await sockets::sleep_until(c.timer_, c.wake_);
    else if (c.session_.id() != 0)
      c.advance();
    else
      c.evict("no stream metadata within " +
              support::format_duration(c.hub_.context().options.limits.handshake_timeout));
  }
}

void Connection::advance() {
  apply(session_.advance(Clock::now(), close_by_.has_value()));
  const script::Time wake = close_by_ ? script::Time::max() : session_.wake_time().value_or(script::Time::max());
  if (wake < std::exchange(wake_, wake)) timer_.cancel();
}

void Connection::apply(script::Actions actions) {
  if (close_by_ || !open()) return;
  if (actions.acknowledge && !std::exchange(acknowledged_, true)) {
    protocol::Buffer packet;
    protocol::Writer out(packet, session_.model().stream.order);
    write_empty_packet(out, protocol::PacketKind::acknowledgement);
    queue(packet);
  }
  for (const protocol::Buffer& packet : actions.writes) queue(packet);
  write_queued();
  if (actions.stall) {
    stalled_until_ = Clock::now() + *actions.stall;
    pause_.cancel();
  }
  if (actions.disconnect) drain_and_close({});
}

void Connection::queue(const protocol::Buffer& packet) {
  if (const std::size_t unsent = writing_.size() + queued_.size(); unsent > max_unsent_bytes) {
    return session_.report(protocol::Code::commands_unread, "unread commands", fmt::format("{} bytes", unsent),
                           fmt::format("at most {}", max_unsent_bytes));
  }
  session_.sending(packet);
  protocol::Writer(queued_).bytes(packet);
}

void Connection::write_queued() {
  if (!writing_.empty() || queued_.empty() || !open()) return;
  writing_ = std::exchange(queued_, {});
  // A peer that no longer listens may still have data on its way to us, so a failed write ends nothing.
  async_write(
      socket_, asio::buffer(writing_),
      [](sockets::ErrorCode error, std::size_t /*written*/) { return error ? 0 : SIZE_MAX; },
      [self = shared_from_this()](sockets::ErrorCode /*error*/, std::size_t /*written*/) {
        self->writing_ = protocol::Buffer();
        self->write_queued();
      });
}

void Connection::drain_and_close(support::Duration grace) {
  if (close_by_ || !open()) return;
  bytes_to_drain_ = session_.model().stream.bytes + socket_.available();
  // A sender that has gone can have left this much with its own system.
  constexpr std::uint64_t most_in_transit = 16U << 20;
  if (grace > support::Duration::zero() && socket_.local_endpoint().protocol().family() != AF_UNIX)
    bytes_to_drain_ += most_in_transit;
  close_by_ = Clock::now() + grace;
  socket_.cancel();
  pause_.cancel();
}

void Connection::evict(const std::string& reason) {
  // Its metadata may lie unread.
  if (read_once() == Read::end) return end(Ending::by_agent);
  if (open() && session_.id() == 0) reject(reason);
}

void Connection::reject(const std::string& reason) {
  close();
  hub_.reject(*this, reason);
}

void Connection::end(Ending ending) {
  if (!open()) return;
  if (session_.id() == 0)
    return reject(
        fmt::format("the stream ended after {} bytes, without stream metadata", session_.model().stream.bytes));

  // The peer may take our closing as the sign that its recording is complete, so the socket stays open until then.
  socket_.cancel();
  sockets::Socket socket = std::move(socket_);
  close();
  hub_.await_recording(shared_from_this(), ending, std::move(socket));
}

void Connection::close() {
  boost::system::error_code ignored;
  socket_.close(ignored);
  timer_.cancel();
  pause_.cancel();
}

}  // namespace gatord::net
