#include "server/net/connection.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include <boost/asio/post.hpp>
#include <fmt/format.h>

#include "server/net/hub.hpp"
#include "support/files/read_buffer.hpp"

namespace gatord::net {

namespace asio = boost::asio;
using namespace std::chrono_literals;
using support::Clock;

namespace {

/// What a connection may take of the hub's thread before its socket is empty again.
constexpr support::Duration short_time = 500us;

}  // namespace

Connection::Connection(Hub& hub, sockets::Socket socket, std::shared_ptr<Feed> feed)
    : hub_(hub),
      feed_(std::move(feed)),
      socket_(std::move(socket)),
      descriptor_(socket_.native_handle()),
      protocol_(socket_.local_endpoint().protocol()),
      timer_(hub.io()),
      handshake_by_(Clock::now() + hub.context().options.limits.handshake_timeout) {
  if (sockets::has_loopback_peer(socket_)) quiet_check_.emplace(Clock::now());
}

void Connection::schedule() {
  if (std::exchange(scheduled_, true)) return;
  asio::post(hub_.io(), [self = shared_from_this()] {
    self->scheduled_ = false;
    self->step();
  });
}

void Connection::step() {
  wanted_back_ = away_;
  if (!open() || away_) return;
  if (close_by_ && !bytes_to_drain_) {
    // A TCP sender that has gone can have left this much with its own system.
    constexpr std::uint64_t most_in_transit = 16U << 20;
    sockets::ErrorCode ignored;
    bytes_to_drain_ = socket_.available(ignored) + (expects_bytes_in_transit_ ? most_in_transit : 0);
  }
  const script::Time now = Clock::now();
  // The time of a quiet turn says nothing: it is long only if the system ran something else in the middle of it.
  const bool takes_too_much = !is_quiet() && (last_.spent > short_time || hub_.is_busy(now));
  if (feed_->id() != 0 && (takes_too_much || last_.large_packet || last_.large_model)) return go_away();

  const std::shared_ptr<Feed> feed = feed_;
  std::unique_lock lock(feed->mutex(), std::try_to_lock);
  // Someone is taking a snapshot.
  if (!lock) return wake_at(now + 200us);
  Turn turn = take_turn(hub_.read_buffer(), now);
  lock.unlock();
  hub_.count_turn(now, turn.spent);
  slow_when_away_ = false;
  conclude(std::move(turn));
}

Connection::Turn Connection::take_turn(std::span<std::uint8_t> buffer, script::Time now) {
  Turn turn;
  const bool reads_piecemeal = feed_->id() == 0 && feed_->reads_handshake_alone();
  if (reads_piecemeal) buffer = buffer.first(feed_->handshake_bytes_wanted());
  if (finishes_packet_) buffer = buffer.first(std::clamp<std::size_t>(feed_->rest_of_packet(), 1, buffer.size()));
  if (!feed_->pause(now)) {
    const ssize_t size = ::recv(descriptor_, buffer.data(), buffer.size(), MSG_DONTWAIT);
    const int error = size < 0 && errno != EAGAIN && errno != EINTR ? errno : 0;
    if (size == 0 || error != 0) return {.read = Turn::end, .output = feed_->take_output(), .error = error};
    turn.bytes = static_cast<std::size_t>(std::max<ssize_t>(size, 0));
    turn.read = size < 0                                                  ? Turn::nothing
                : turn.bytes >= Connection::short_read || reads_piecemeal ? Turn::more_waits
                                                                          : Turn::some;
    receive(buffer.first(turn.bytes));
  } else {
    turn.paused = true;
  }
  Feed::Progress progress = feed_->advance(now, short_read);
  turn.output = std::move(progress.output);
  turn.wake = std::min(progress.wake, turn.paused ? feed_->pause(now).value_or(now) : script::Time::max());
  if (quiet_check_ && !turn.paused) turn.wake = std::min(turn.wake, check_quiet(turn, now));
  turn.inside_packet = feed_->rest_of_packet() > 0;
  turn.large_packet = progress.large_packet;
  turn.large_model = progress.large_model;
  turn.spent = Clock::now() - now;
  return turn;
}

script::Time Connection::check_quiet(const Turn& turn, script::Time now) {
  if (turn.bytes > 0) {
    quiet_check_->on_data(now);
  } else if (quiet_check_->on_silence(now)) {
    const int on = 1;
    ::setsockopt(descriptor_, IPPROTO_TCP, TCP_QUICKACK, &on, sizeof on);
    quiet_check_->on_acknowledged(Clock::now());
  }
  return quiet_check_->next_look();
}

void Connection::receive(protocol::Bytes bytes) {
  hub_.count_bytes(bytes.size());
  // Until the handshake, in small steps: all that follows it then belongs to an agent that has its id.
  while (feed_->id() == 0 && !bytes.empty()) {
    const protocol::Bytes part = bytes.first(std::min(bytes.size(), feed_->handshake_bytes_wanted()));
    feed_->receive(part);
    bytes = bytes.subspan(part.size());
    if (feed_->handshake() == Feed::Handshake::failed) return reject(feed_->handshake_fault());
    if (feed_->handshake() == Feed::Handshake::done && !hub_.admit(*this)) return;
    if (feed_->id() == 0 && feed_->began_as_agent()) hub_.ledger().note_handshake(ticket_);
  }
  feed_->receive(bytes);
}

void Connection::go_away() {
  using Pace = support::Workers::Pace;
  away_ = true;
  // Each write of a flood would wake the hub's thread for nothing.
  if (last_.bytes >= sizeof(support::ReadBuffer) && !waits_for_room_) socket_.release();
  const Pace pace = slow_when_away_ || last_.large_packet ? Pace::slow : Pace::quick;
  hub_.decoders().submit(pace, [&io = hub_.io(), self = shared_from_this()]() mutable {
    Turn turn = self->work_away();
    asio::post(io, [self = std::move(self), turn = std::move(turn)]() mutable {
      self->away_ = false;
      if (!self->socket_.is_open()) self->socket_.assign(self->protocol_, self->descriptor_);
      self->slow_when_away_ = turn.spent > short_time;
      self->conclude(std::move(turn));
    });
  });
}

Connection::Turn Connection::work_away() {
  thread_local const auto buffer = std::make_unique_for_overwrite<support::ReadBuffer>();
  // Going back and forth would cost a flood much of its speed, so it stays while nobody else needs the thread.
  const script::Time began = Clock::now();
  support::Duration spent{};
  std::uint64_t bytes = 0;
  for (script::Time now = began;; now = Clock::now()) {
    std::unique_lock lock(feed_->mutex());
    Turn turn = take_turn(buffer->bytes, now);
    lock.unlock();
    hub_.changes().announce();
    turn.spent = spent += turn.spent;
    turn.bytes = bytes += turn.bytes;
    const bool may_stay = turn.read != Turn::end && !turn.paused && turn.output.empty() && !feed_->closing() &&
                          now < began + 20ms && !hub_.decoders().has_waiting();
    pollfd input{descriptor_, POLLIN, 0};
    if (!may_stay || bytes < short_read || ::poll(&input, 1, 1) <= 0) return turn;
  }
}

void Connection::conclude(Turn turn) {
  if (!open()) return;
  note_error(turn.error);
  // Also at the end: a peer that has closed only its own direction still gets what was promised.
  protocol::Writer(queued_).bytes(std::exchange(turn.output, {}));
  write_queued();
  if (turn.read == Turn::end) return end(ingest::Ending::by_agent);
  hub_.changes().announce();
  if (last_.read == Turn::more_waits) turn.spent += last_.spent;
  last_ = turn;
  if (turn.bytes > 0) last_read_size_ = turn.bytes;

  const script::Time now = Clock::now();
  if (turn.bytes >= short_read) last_large_read_ = now;
  if (feed_->closing()) drain_and_close(ingest::Ending::on_purpose);
  if (bytes_to_drain_ && is_drained(turn, now)) return end(close_cause_);
  if (feed_->id() == 0 && now >= handshake_by_ && turn.read != Turn::more_waits) {
    return reject("no " + feed_->handshake_fault() + " within " +
                  support::format_duration(hub_.context().options.limits.handshake_timeout));
  }

  if (std::exchange(wanted_back_, false) || turn.read == Turn::more_waits || (close_by_ && turn.read == Turn::some))
    return schedule();
  if (!turn.paused) wake_when_readable();
  wake_at(feed_->id() == 0 ? handshake_by_ : turn.wake);
}

bool Connection::is_drained(const Turn& turn, script::Time now) {
  std::uint64_t& left = *bytes_to_drain_;
  const bool past_it = turn.bytes > left;
  left -= std::min(left, turn.bytes);
  if (turn.paused) return false;
  if (turn.read != Turn::nothing) {
    finishes_packet_ = past_it && now >= close_by_;
    return finishes_packet_ && !turn.inside_packet;
  }
  // What a TCP peer had sent can still be on its way, and follows once there is room.
  const script::Time quiet_at = last_large_read_ + 50ms;
  if (left == 0 || now >= quiet_at) return true;
  wake_at(quiet_at);
  return false;
}

void Connection::wake_when_readable() {
  if (std::exchange(waits_for_input_, true)) return;
  socket_.async_wait(sockets::Socket::wait_read, [self = shared_from_this()](sockets::ErrorCode /*cancelled*/) {
    self->waits_for_input_ = false;
    if (!self->is_quiet()) return self->hub_.line_up(self);
    self->step();
  });
}

void Connection::wake_at(script::Time time) {
  if (time >= timer_set_for_) return;
  timer_.expires_at(timer_set_for_ = time);
  timer_.async_wait([self = shared_from_this()](sockets::ErrorCode cancelled) {
    if (cancelled) return;
    self->timer_set_for_ = script::Time::max();
    self->step();
  });
}

void Connection::write_queued() {
  if (waits_for_room_ || queued_.empty() || !open()) return;
  const ssize_t sent = ::send(descriptor_, queued_.data(), queued_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  const bool has_failed = sent < 0 && errno != EAGAIN && errno != EINTR;
  // A peer that no longer listens may still have data on its way to us, so a failed write ends nothing.
  if (has_failed) note_error(errno);
  const auto done = has_failed ? std::ssize(queued_) : std::max<ssize_t>(sent, 0);
  feed_->count_sent(static_cast<std::size_t>(done));
  queued_ = protocol::Buffer(queued_.begin() + done, queued_.end());
  if (queued_.empty()) return;
  waits_for_room_ = true;
  socket_.async_wait(sockets::Socket::wait_write, [self = shared_from_this()](sockets::ErrorCode /*cancelled*/) {
    self->waits_for_room_ = false;
    if (self->feed_) self->write_queued();
  });
}

void Connection::note_error(int error) {
  // EPIPE means that the peer had ended its stream before. A Unix socket keeps all that was written to it.
  if (error != 0 && error != EPIPE && protocol_.family() != AF_UNIX) broken_by_ = error;
}

void Connection::drain_and_close(ingest::Ending cause) {
  if (close_by_ || !open()) return;
  const support::Duration grace = cause == ingest::Ending::on_purpose ? 0ms : 500ms;
  close_cause_ = cause;
  feed_->begin_closing();
  close_by_ = Clock::now() + grace;
  expects_bytes_in_transit_ = grace > 0s && protocol_.family() != AF_UNIX;
  schedule();
}

void Connection::evict(const std::string& reason) {
  // Its metadata may lie unread.
  do step();
  while (open() && feed_->id() == 0 && last_.read == Turn::more_waits);
  if (open() && feed_->id() == 0) reject(reason);
}

void Connection::reject(const std::string& reason) {
  sockets::ErrorCode ignored;
  socket_.close(ignored);
  timer_.cancel();
  hub_.reject(*this, reason);
}

void Connection::end(ingest::Ending cause) {
  if (feed_->id() == 0)
    return reject(fmt::format("the stream ended after {} bytes, without {}", feed_->bytes(), feed_->handshake_fault()));
  feed_->begin_closing();
  socket_.cancel();
  timer_.cancel();
  Feed::Ending ending{cause};
  const bool is_harmless = broken_by_ == ECONNRESET && quiet_check_ && quiet_check_->holds_nothing_back();
  if (broken_by_ != 0 && !is_harmless) ending.error = {broken_by_, std::generic_category()};
  hub_.depart(std::move(feed_), ending, std::move(socket_), last_.large_model);
}

}  // namespace gatord::net
