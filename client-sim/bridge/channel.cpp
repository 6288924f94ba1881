#include "client-sim/bridge/channel.hpp"

#include <linux/sockios.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <array>
#include <climits>
#include <utility>

#include <boost/asio/write.hpp>
#include <fmt/format.h>

#include "gatord/protocol/metadata.hpp"

namespace gatord::sim {
namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;
using protocol::Buffer;
using protocol::Bytes;
using sockets::Task;
using sockets::with_error;
using support::Clock;

constexpr std::size_t read_size = 64U << 10;
/// How long an application's data waits for an absent server after the application has gone.
constexpr auto orphan_timeout = 30s;
/// How long Arm NN waits for its acknowledgement, before it runs unprofiled.
constexpr auto armnn_timeout = 3s;
constexpr auto stand_in_delay = 1s;
/// A server that refuses an agent resets it too, and would do so for ever.
constexpr int max_resends = 3;
/// At the end of a stream, it makes the server report `truncated-stream`.
constexpr std::array<std::uint8_t, protocol::header_size / 2> half_header{};

}  // namespace

Channel::Channel(asio::io_context& io, const BridgeOptions& options, std::uint64_t number, sockets::Socket application,
                 bool& lost_data)
    : lost_data_(lost_data),
      io_(io),
      options_(options),
      number_(number),
      application_(std::move(application)),
      server_(io),
      buffer_(options.buffer_size),
      feeder_news_(io),
      answerer_news_(io) {}

void Channel::start() {
  sockets::spawn(io_, drain_application(shared_from_this()));
  sockets::spawn(io_, feed_server(shared_from_this()));
  sockets::spawn(io_, answer_application(shared_from_this()));
}

void Channel::stop(Clock::time_point deadline) {
  stopping_ = true;
  give_up_at_ = deadline;
  if (application_.is_open()) application_.cancel();
}

void Channel::abandon() {
  if (server_state_ == ServerState::gone) return;
  lose_server("the bridge stopped before the server had all of it");
  if (server_.is_open()) server_.cancel();
}

Task Channel::drain_application(std::shared_ptr<Channel> /*keep_alive*/) {
  Buffer block(read_size);
  sockets::ErrorCode error;
  while (!stopping_ && !error) {
    std::size_t size = 0;
    std::tie(error, size) = co_await application_.async_read_some(asio::buffer(block), with_error);
    take(Bytes(block).first(size));
  }
  if (error == asio::error::operation_aborted) error = {};
  // After a stop it takes what has arrived, and waits for no more.
  while (!error && Clock::now() < give_up_at_)
    take(Bytes(block).first(application_.read_some(asio::buffer(block), error)));
  const bool has_ended = error && error != asio::error::would_block;
  if (has_ended)
    keep(packets_.bytes());
  else
    cut_off();
  application_gone_ = true;
  give_up_at_ = std::min(give_up_at_, Clock::now() + orphan_timeout);
  // A command that the application never reads must not hold up the end.
  application_.cancel();
  feeder_news_.cancel();
}

void Channel::take(Bytes bytes) {
  while (packets_.next(bytes)) {
    note_packet(packets_.packet());
    keep(packets_.bytes());
  }
  if (!packets_.framer().failure()) return;
  // The server should see what is wrong with the stream, so it is passed on as it comes, and only once.
  buffer_.forget_sent();
  keep(packets_.bytes());
  packets_.discard();
}

void Channel::note_packet(const protocol::Packet& packet) {
  if (!has_metadata_) {
    has_metadata_ = true;
    const auto metadata = protocol::decode_metadata(packet).value;
    is_armnn_ = metadata && !protocol::release_of(metadata->software_version).empty();
  }
  if (packet.kind() != protocol::PacketKind::metadata) has_more_than_metadata_ = true;
  if (stand_in_.hear(packet)) answerer_news_.cancel();
}

void Channel::keep(Bytes packet) {
  if (packet.empty()) return;
  if (server_state_ == ServerState::gone) {
    dropped_ += packet.size();
    return note_loss("the server has gone");
  }
  if (buffer_.unsent() == 0) feeder_news_.cancel();
  if (buffer_.push(packet)) return;
  if (dropped_ == 0) log("the buffer is full, so whole packets are dropped (see --buffer)");
  dropped_ += packet.size();
  note_loss("the buffer was full");
}

void Channel::cut_off() {
  log("the application was still connected, and is cut off");
  dropped_ += packets_.bytes().size();
  note_loss("the application was cut off");
}

Task Channel::feed_server(std::shared_ptr<Channel> /*keep_alive*/) {
  while (server_state_ == ServerState::absent) {
    co_await connect();
    if (server_state_ != ServerState::connected) break;
    co_await send_stream();
    while (server_state_ == ServerState::connected)
      co_await sockets::sleep_until(feeder_news_, Clock::time_point::max());
    close_connection();
  }
  dropped_ += buffer_.discard();
  while (!application_gone_) co_await sockets::sleep_until(feeder_news_, Clock::time_point::max());
  application_.close();
  report_totals();
}

Task Channel::connect() {
  bool has_warned = false;
  while (server_state_ == ServerState::absent) {
    try {
      co_await sockets::connect(server_, options_.server, 3s);
      break;
    } catch (const std::runtime_error& error) {
      if (!has_warned) log(fmt::format("{}; buffering, and trying again", error.what()));
      has_warned = true;
    }
    was_unreachable_ = true;
    if (Clock::now() >= give_up_at_) lose_server("the server never answered");
    if (server_state_ == ServerState::absent) co_await sockets::sleep_until(feeder_news_, Clock::now() + 200ms);
  }
  if (server_state_ != ServerState::absent) co_return;

  sockets::detect_vanished_peer(server_, 60s);
  server_state_ = ServerState::connected;
  server_error_ = {};
  has_sent_end_ = false;
  answerer_news_.cancel();
  // Such a stream is well formed, and would pass for a job without inferences.
  if (was_unreachable_ && application_gone_ && has_metadata_ && !has_more_than_metadata_)
    note_loss("the application sent only its metadata, and ended while the server could not be reached");
}

Task Channel::send_stream() {
  while (server_state_ == ServerState::connected && !server_error_) {
    if (buffer_.unsent() > 0) {
      const Bytes bytes = buffer_.front();
      const auto [error, size] =
          co_await server_.async_write_some(asio::buffer(bytes.data(), bytes.size()), with_error);
      buffer_.advance(size);
      note_server_error(error);
    } else if (application_gone_) {
      co_return co_await end_stream();
    } else {
      co_await sockets::sleep_until(feeder_news_, Clock::time_point::max());
    }
  }
}

Task Channel::end_stream() {
  if (loss_ && buffer_.sent_looks_whole()) {
    const auto [error, size] = co_await async_write(server_, asio::buffer(half_header), with_error);
    note_server_error(error);
    if (error) co_return;
  }
  sockets::ErrorCode error;
  server_.shutdown(sockets::Socket::shutdown_send, error);
  has_sent_end_ = !error;
}

void Channel::note_server_error(sockets::ErrorCode error) {
  if (!error || error == asio::error::eof || error == asio::error::operation_aborted) return;
  // A reset is reported only once, to the reader or to the writer. The other one's error must not hide it.
  if (server_error_ != asio::error::connection_reset) server_error_ = error;
}

void Channel::close_connection() {
  const bool is_abandoned = server_state_ == ServerState::gone;
  if (is_abandoned) {
    if (!has_sent_end_) end_stream_at_once();
  } else if (is_end_confirmed()) {
    server_state_ = ServerState::gone;
  } else if (server_error_ == asio::error::connection_reset && buffer_.can_rewind() && resends_ < max_resends) {
    start_again();
  } else {
    lose_server(has_sent_end_ ? "the server did not confirm the end of the stream" : "the server has gone");
  }
  server_.close();
  answerer_news_.cancel();
}

void Channel::start_again() {
  log("the server reset the connection before it answered; starting again");
  ++resends_;
  buffer_.rewind();
  was_unreachable_ = true;
  server_state_ = ServerState::absent;
  const bool is_unanswered = !stand_in_.has_acknowledged() && !has_more_than_metadata_;
  if (is_armnn_ && is_unanswered && Clock::now() >= started_at_ + armnn_timeout)
    note_loss("the server left Arm NN without an answer for longer than it waits");
}

void Channel::end_stream_at_once() {
  if (!buffer_.sent_looks_whole()) return;
  // The socket is likely to be full. If it cannot be made to take the mark, a reset has to tell the server.
  sockets::ErrorCode error;
  server_.set_option(sockets::Socket::send_buffer_size(INT_MAX), error);
  server_.write_some(asio::buffer(half_header), error);
  if (error) server_.set_option(sockets::Socket::linger(true, 0), error);
}

bool Channel::is_end_confirmed() {
  // A close that crossed our last bytes on the wire looks orderly too, but leaves them unacknowledged.
  int unacknowledged = 0;
  ::ioctl(server_.native_handle(), SIOCOUTQ, &unacknowledged);
  return has_sent_end_ && !server_error_ && unacknowledged == 0;
}

void Channel::lose_server(std::string_view reason) {
  if (server_state_ == ServerState::gone) return;
  server_state_ = ServerState::gone;
  if (!application_gone_) log(fmt::format("{}; the application stays connected, and what it sends is dropped", reason));
  // A peer that only looked whether the bridge listens had nothing to lose.
  if (buffer_.sent() > 0 || buffer_.unsent() > 0) note_loss(reason);
  feeder_news_.cancel();
  answerer_news_.cancel();
}

Task Channel::answer_application(std::shared_ptr<Channel> /*keep_alive*/) {
  while (server_state_ != ServerState::gone) {
    if (server_state_ == ServerState::connected)
      co_await carry_commands();
    else if (server_state_ == ServerState::closing)
      co_await sockets::sleep_until(answerer_news_, Clock::time_point::max());
    else if (Clock::now() < started_at_ + stand_in_delay)
      co_await sockets::sleep_until(answerer_news_, started_at_ + stand_in_delay);
    else
      co_await stand_in();
  }
}

Task Channel::stand_in() {
  was_unreachable_ = true;
  const bool had_acknowledged = stand_in_.has_acknowledged();
  const Buffer commands = application_gone_ ? Buffer() : stand_in_.take_commands();
  if (commands.empty()) co_return co_await sockets::sleep_until(answerer_news_, Clock::time_point::max());
  if (!had_acknowledged) log("answering in the server's place, and selecting all counters");
  co_await send_to_application(commands);
}

Task Channel::carry_commands() {
  std::optional<PacketCutter> commands;
  Buffer block(read_size);
  bool is_garbled = false;
  while (server_state_ == ServerState::connected) {
    const auto [error, size] = co_await server_.async_read_some(asio::buffer(block), with_error);
    note_server_error(error);
    if (error) break;
    // A server that has spoken has taken the agent in, so a second copy would count twice.
    buffer_.forget_sent();
    if (!commands) commands.emplace(protocol::Framer(packets_.framer().order()));
    for (Bytes bytes = Bytes(block).first(size); commands->next(bytes);) {
      if (!stand_in_.replaces(commands->packet())) co_await send_to_application(commands->bytes());
    }
    if (!commands->framer().failure()) continue;
    if (!is_garbled) log("the server sent something that is no packet; its further commands are dropped");
    is_garbled = true;
    commands->discard();
  }
  if (server_state_ != ServerState::connected) co_return;
  server_state_ = ServerState::closing;
  server_.cancel();
  feeder_news_.cancel();
}

Task Channel::send_to_application(Bytes commands) {
  if (!application_gone_)
    co_await async_write(application_, asio::buffer(commands.data(), commands.size()), with_error);
}

void Channel::log(std::string_view message) const { options_.log(fmt::format("connection {}: {}", number_, message)); }

void Channel::note_loss(std::string_view reason) {
  if (!loss_) loss_ = reason;
}

void Channel::report_totals() const {
  if (!loss_) return log(fmt::format("ended; all {} bytes were passed on", buffer_.sent()));
  lost_data_ = true;
  log(fmt::format("lost data, because {}; {} bytes were passed on and {} bytes dropped", *loss_, buffer_.sent(),
                  dropped_));
}

}  // namespace gatord::sim
