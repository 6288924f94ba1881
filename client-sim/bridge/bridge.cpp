#include "client-sim/bridge/bridge.hpp"

#include <csignal>
#include <deque>
#include <future>
#include <utility>

#include <boost/asio/signal_set.hpp>
#include <fmt/format.h>

#include "client-sim/agent/packet_cutter.hpp"
#include "support/sockets/asio.hpp"

namespace gatord::sim {
namespace {

using namespace std::chrono_literals;
using protocol::Buffer;
using protocol::Bytes;
using support::Clock;
using transport::Stream;
using transport::Task;

constexpr std::size_t block_size = 64U << 10;
constexpr std::size_t max_applications = 256;
/// How long an application's data waits for an absent server after the application has gone.
constexpr auto orphan_patience = 30s;

/// What was read, and whether the stream has ended.
std::pair<Bytes, bool> read_some(Stream& stream, Buffer& block) {
  const ssize_t size = ::recv(stream.native_handle(), block.data(), block.size(), 0);
  if (size > 0) return {Bytes(block).first(static_cast<std::size_t>(size)), false};
  return {{}, size == 0 || (errno != EAGAIN && errno != EINTR)};
}

/// Removes from the buffer what could be sent. False if the peer has gone.
bool send_some(Stream& stream, Buffer& buffer) {
  const ssize_t size = ::send(stream.native_handle(), buffer.data(), buffer.size(), MSG_NOSIGNAL);
  if (size > 0) buffer.erase(buffer.begin(), buffer.begin() + size);
  return size >= 0 || errno == EAGAIN || errno == EINTR;
}

/// One application and its connection to the server.
class Channel : public std::enable_shared_from_this<Channel> {
 public:
  Channel(transport::asio::io_context& io, const BridgeOptions& options, std::uint64_t number,
          support::Descriptor application)
      : io_(io), options_(options), number_(number), application_(io, application.release()), server_(io), news_(io) {}

  static Task drain_application(std::shared_ptr<Channel> self) {
    Channel& c = *self;
    Buffer block(block_size);
    for (bool ended = false; !ended;) {
      auto [bytes, at_end] = read_some(c.application_, block);
      ended = at_end || (c.stopping_ && (bytes.empty() || Clock::now() >= c.give_up_at_));
      const bool idle = bytes.empty();
      c.take(bytes);
      if (idle && !ended)
        co_await transport::wait_for(c.application_, Stream::wait_read);
      else
        co_await transport::yield(c.io_);
    }
    if (!c.stopping_) c.keep(c.packets_.bytes());
    c.application_gone_ = true;
    c.give_up_at_ = std::min(c.give_up_at_, Clock::now() + orphan_patience);
    c.news_.cancel();
  }

  static Task feed_server(std::shared_ptr<Channel> self) {
    Channel& c = *self;
    co_await c.connect();
    if (c.server_.is_open()) transport::spawn(c.io_, carry_commands(self));
    while (!c.server_gone_ && !(c.application_gone_ && c.queue_.empty())) {
      if (c.queue_.empty())
        co_await transport::sleep_until(c.news_, Clock::time_point::max());
      else if (!c.send_queued())
        co_await transport::wait_for(c.server_, Stream::wait_write);
    }
    if (!c.server_gone_) ::shutdown(c.server_.native_handle(), SHUT_WR);
    c.finished_sending_ = true;
    while (!c.application_gone_ || !c.server_gone_) co_await transport::sleep_until(c.news_, Clock::time_point::max());
    c.application_.close();
    c.report_totals();
  }

  void stop(Clock::time_point deadline) {
    stopping_ = true;
    give_up_at_ = deadline;
    if (application_.is_open()) application_.cancel();
  }

  void lose_server(std::string_view reason) {
    if (std::exchange(server_gone_, true)) return;
    if (!finished_sending_)
      log(fmt::format("{}; the application stays connected, and what it sends is dropped", reason));
    dropped_ += std::exchange(queued_, 0);
    queue_.clear();
    boost::system::error_code ignored;
    server_.close(ignored);
    news_.cancel();
  }

 private:
  void log(std::string_view message) const { options_.log(fmt::format("connection {}: {}", number_, message)); }

  void take(Bytes bytes) {
    while (packets_.next(bytes)) keep(packets_.bytes());
    if (!packets_.framer().failure()) return;
    // The server should see what is wrong with the stream, so it is passed on as it comes.
    keep(packets_.bytes());
    packets_.discard();
  }

  void keep(Bytes packet) {
    if (packet.empty()) return;
    if (server_gone_ || queued_ + packet.size() > options_.buffer_size) {
      if (!server_gone_ && dropped_ == 0) log("the buffer is full, so whole packets are dropped (see --buffer)");
      dropped_ += packet.size();
      return;
    }
    if (queue_.empty()) news_.cancel();
    if (queue_.empty() || queue_.back().size() + packet.size() > block_size) queue_.emplace_back().reserve(block_size);
    protocol::Writer(queue_.back()).bytes(packet);
    queued_ += packet.size();
  }

  /// Whether it is worth trying again at once.
  bool send_queued() {
    Buffer& front = queue_.front();
    const std::size_t before = front.size();
    if (!send_some(server_, front)) {
      lose_server("the server has gone");
      return true;
    }
    queued_ -= before - front.size();
    sent_ += before - front.size();
    if (!front.empty()) return false;
    queue_.pop_front();
    return true;
  }

  /// On a thread, since neither a name lookup nor a silent host may stop the draining.
  Task connect() {
    for (bool warned = false; !server_gone_ && !server_.is_open();) {
      auto attempt = std::async(std::launch::async, [this] { return transport::connect(options_.server, 3s); });
      while (attempt.wait_for(0s) != std::future_status::ready)
        co_await transport::sleep_until(news_, Clock::now() + 1ms);
      try {
        support::Descriptor socket = attempt.get();
        transport::detect_vanished_peer(socket.get(), 60s);
        if (!server_gone_) server_.assign(socket.release());
      } catch (const std::runtime_error& error) {
        if (!std::exchange(warned, true)) log(fmt::format("{}; buffering, and trying again", error.what()));
        if (Clock::now() >= give_up_at_) lose_server("the server never answered");
      }
      if (!server_.is_open() && !server_gone_) co_await transport::sleep_until(news_, Clock::now() + 200ms);
    }
  }

  static Task carry_commands(std::shared_ptr<Channel> self) {
    Channel& c = *self;
    std::optional<PacketCutter> cutter;
    Buffer block(block_size);
    while (!c.server_gone_) {
      co_await transport::wait_for(c.server_, Stream::wait_read);
      if (c.server_gone_) break;
      auto [bytes, ended] = read_some(c.server_, block);
      if (ended) c.lose_server("the server has gone");
      if (bytes.empty()) continue;
      PacketCutter& commands = cutter ? *cutter : cutter.emplace(protocol::Framer(c.packets_.framer().order()));
      while (commands.next(bytes)) {
        Buffer command(commands.bytes().begin(), commands.bytes().end());
        while (!c.application_gone_ && send_some(c.application_, command) && !command.empty()) {
          co_await transport::wait_for(c.application_, Stream::wait_write);
        }
      }
      if (commands.framer().failure()) {
        if (!std::exchange(c.commands_garbled_, true))
          c.log("the server sent something that is no packet; its further commands are dropped");
        commands.discard();
      }
    }
  }

  void report_totals() const {
    log(dropped_ == 0 ? fmt::format("ended; all {} bytes were passed on", sent_)
                      : fmt::format("ended; {} bytes were passed on and {} bytes dropped", sent_, dropped_));
  }

  transport::asio::io_context& io_;
  const BridgeOptions& options_;
  std::uint64_t number_;
  Stream application_;
  Stream server_;
  transport::Timer news_;
  PacketCutter packets_;
  std::deque<Buffer> queue_;
  std::size_t queued_ = 0;
  std::uint64_t sent_ = 0;
  std::uint64_t dropped_ = 0;
  Clock::time_point give_up_at_ = Clock::time_point::max();
  bool stopping_ = false;
  bool application_gone_ = false;
  bool server_gone_ = false;
  bool finished_sending_ = false;
  bool commands_garbled_ = false;
};

}  // namespace

void run_bridge(const BridgeOptions& options) {
  transport::asio::io_context io(1);
  std::vector<std::weak_ptr<Channel>> channels;
  const auto for_each_channel = [&channels](const auto& visit) {
    for (const auto& weak : channels) {
      if (const auto channel = weak.lock()) visit(*channel);
    }
  };
  std::uint64_t count = 0;
  auto acceptor =
      std::make_unique<transport::Acceptor>(io, options.listen, [&](transport::Listener::Accepted accepted) {
        if (!accepted.socket) return options.log("cannot accept connections: " + support::error_text(accepted.error));
        std::erase_if(channels, std::mem_fn(&std::weak_ptr<Channel>::expired));
        if (channels.size() >= max_applications)
          return options.log(fmt::format("refused a connection: {} are open", max_applications));
        const auto channel = std::make_shared<Channel>(io, options, ++count, std::move(accepted.socket));
        channels.push_back(channel);
        transport::spawn(io, Channel::drain_application(channel));
        transport::spawn(io, Channel::feed_server(channel));
      });
  transport::asio::signal_set signals(io, SIGINT, SIGTERM);
  signals.async_wait([&io](boost::system::error_code /*cancelled*/, int /*number*/) { io.stop(); });
  std::signal(SIGPIPE, SIG_IGN);
  options.on_ready(acceptor->address());
  io.run();

  constexpr auto flush_time = 3s;
  acceptor->accept_waiting(max_applications);
  acceptor.reset();
  for_each_channel([deadline = Clock::now() + flush_time / 2](Channel& channel) { channel.stop(deadline); });
  io.restart();
  io.run_for(flush_time);
  for_each_channel([](Channel& channel) { channel.lose_server("the bridge is stopping"); });
  io.restart();
  io.run();
}

}  // namespace gatord::sim
