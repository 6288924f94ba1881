#include "client-sim/bridge/bridge.hpp"

#include <algorithm>
#include <csignal>
#include <deque>
#include <utility>

#include <boost/asio/signal_set.hpp>
#include <boost/asio/write.hpp>
#include <fmt/format.h>

#include "client-sim/agent/packet_cutter.hpp"
#include "gatord/protocol/metadata.hpp"
#include "support/error.hpp"
#include "support/sockets/listener.hpp"
#include "support/terminal/signals.hpp"
#include "support/text/text.hpp"

namespace gatord::sim {
namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;
using protocol::Buffer;
using protocol::Bytes;
using sockets::Task;
using sockets::with_error;
using support::Clock;

constexpr std::size_t block_size = 64U << 10;
constexpr std::size_t max_applications = 256;
/// How long an application's data waits for an absent server after the application has gone.
constexpr auto orphan_timeout = 30s;

/// One application and its connection to the server.
class Channel : public std::enable_shared_from_this<Channel> {
 public:
  Channel(asio::io_context& io, const BridgeOptions& options, std::uint64_t number, sockets::Socket application,
          bool& lost_data)
      : lost_data_(lost_data),
        io_(io),
        options_(options),
        number_(number),
        application_(std::move(application)),
        server_(io),
        news_(io) {}

  static Task drain_application(std::shared_ptr<Channel> self) {
    Channel& c = *self;
    Buffer block(block_size);
    sockets::ErrorCode error;
    while (!c.stopping_ && !error) {
      std::size_t size = 0;
      std::tie(error, size) = co_await c.application_.async_read_some(asio::buffer(block), with_error);
      c.take(Bytes(block).first(size));
    }
    if (error == asio::error::operation_aborted) error = {};
    // After a stop it takes what has arrived, and waits for no more.
    while (!error && Clock::now() < c.give_up_at_)
      c.take(Bytes(block).first(c.application_.read_some(asio::buffer(block), error)));
    const bool has_ended = error && error != asio::error::would_block;
    if (has_ended)
      c.keep(c.packets_.bytes());
    else
      c.cut_off();
    c.application_gone_ = true;
    c.give_up_at_ = std::min(c.give_up_at_, Clock::now() + orphan_timeout);
    c.news_.cancel();
  }

  static Task feed_server(std::shared_ptr<Channel> self) {
    Channel& c = *self;
    co_await c.connect();
    if (!c.server_gone_) sockets::spawn(c.io_, carry_commands(self));
    while (!c.server_gone_ && !(c.application_gone_ && c.queue_.empty())) {
      if (c.queue_.empty())
        co_await sockets::sleep_until(c.news_, Clock::time_point::max());
      else
        co_await c.send_block();
    }
    sockets::ErrorCode gone;
    c.server_.shutdown(sockets::Socket::shutdown_send, gone);
    c.finished_sending_ = true;
    while (!c.application_gone_ || !c.server_gone_) co_await sockets::sleep_until(c.news_, Clock::time_point::max());
    c.application_.close();
    c.report_totals();
  }

  [[nodiscard]] bool has_running_armnn() const { return is_armnn_ && !application_gone_; }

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
    server_.close();
    news_.cancel();
  }

 private:
  void log(std::string_view message) const { options_.log(fmt::format("connection {}: {}", number_, message)); }

  void cut_off() {
    log("the application was still connected, and is cut off");
    lost_data_ = true;
    dropped_ += packets_.bytes().size();
    // Half a header, so that the server does not take the data after the metadata for whole.
    if (packets_taken_ > 1) keep(Buffer(protocol::header_size / 2));
  }

  void note_first_packet(const protocol::Packet& packet) {
    const auto metadata = protocol::decode_metadata(packet).value;
    is_armnn_ = metadata && !protocol::release_of(metadata->software_version).empty();
  }

  void take(Bytes bytes) {
    while (packets_.next(bytes)) {
      if (packets_taken_ == 0) note_first_packet(packets_.packet());
      ++packets_taken_;
      keep(packets_.bytes());
    }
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

  Task send_block() {
    const Buffer block = std::move(queue_.front());
    queue_.pop_front();
    const auto [error, size] = co_await async_write(server_, asio::buffer(block), with_error);
    sent_ += size;
    // Losing the server counts the whole queue as dropped, this block included.
    (server_gone_ ? dropped_ : queued_) -= size;
    if (error) lose_server("the server has gone");
  }

  Task connect() {
    for (bool warned = false; !server_gone_;) {
      try {
        co_await sockets::connect(server_, options_.server, 3s);
        co_return sockets::detect_vanished_peer(server_, 60s);
      } catch (const std::runtime_error& error) {
        if (!std::exchange(warned, true)) log(fmt::format("{}; buffering, and trying again", error.what()));
        if (Clock::now() >= give_up_at_) lose_server("the server never answered");
      }
      if (!server_gone_) co_await sockets::sleep_until(news_, Clock::now() + 200ms);
    }
  }

  static Task carry_commands(std::shared_ptr<Channel> self) {
    Channel& c = *self;
    std::optional<PacketCutter> cutter;
    Buffer block(block_size);
    while (!c.server_gone_) {
      const auto [error, size] = co_await c.server_.async_read_some(asio::buffer(block), with_error);
      if (error) co_return c.lose_server("the server has gone");
      Bytes bytes = Bytes(block).first(size);
      PacketCutter& commands = cutter ? *cutter : cutter.emplace(protocol::Framer(c.packets_.framer().order()));
      while (commands.next(bytes) && !c.application_gone_)
        co_await async_write(c.application_, asio::buffer(commands.bytes().data(), commands.bytes().size()),
                             with_error);
      if (commands.framer().failure()) {
        if (!std::exchange(c.commands_garbled_, true))
          c.log("the server sent something that is no packet; its further commands are dropped");
        commands.discard();
      }
    }
  }

  void report_totals() const {
    lost_data_ |= dropped_ > 0;
    log(dropped_ == 0 ? fmt::format("ended; all {} bytes were passed on", sent_)
                      : fmt::format("ended; {} bytes were passed on and {} bytes dropped", sent_, dropped_));
  }

  bool& lost_data_;
  asio::io_context& io_;
  const BridgeOptions& options_;
  std::uint64_t number_;
  sockets::Socket application_;
  sockets::Socket server_;
  sockets::Timer news_;
  PacketCutter packets_;
  std::deque<Buffer> queue_;
  std::size_t queued_ = 0;
  std::uint64_t sent_ = 0;
  std::uint64_t dropped_ = 0;
  Clock::time_point give_up_at_ = Clock::time_point::max();
  std::uint64_t packets_taken_ = 0;
  bool is_armnn_ = false;
  bool stopping_ = false;
  bool application_gone_ = false;
  bool server_gone_ = false;
  bool finished_sending_ = false;
  bool commands_garbled_ = false;
};

/// Arm NN aborts its application when the socket closes.
void let_armnn_finish(asio::io_context& io, asio::signal_set& signals, const BridgeOptions& options,
                      const std::function<std::uint64_t()>& running) {
  constexpr auto wait = 10s;
  const auto has_signal = std::make_shared<bool>(false);
  signals.async_wait([has_signal](boost::system::error_code /*cancelled*/, int /*number*/) { *has_signal = true; });
  io.restart();
  // Long enough to hear those that have only just been accepted.
  io.run_for(10ms);
  if (running() > 0) {
    options.log(fmt::format("waiting up to {} s for {} to finish; a second signal stops at once", wait.count(),
                            support::counted(running(), "Arm NN application")));
  }
  for (const auto deadline = Clock::now() + wait; running() > 0 && !*has_signal && Clock::now() < deadline;)
    io.run_one_until(deadline);
  signals.cancel();
}

}  // namespace

bool run_bridge(const BridgeOptions& options) {
  bool lost_data = false;
  asio::io_context io(1);
  std::vector<std::weak_ptr<Channel>> channels;
  const auto for_each_channel = [&channels](const auto& visit) {
    for (const auto& weak : channels) {
      if (const auto channel = weak.lock()) visit(*channel);
    }
  };
  std::uint64_t count = 0;
  const auto carry = [&](sockets::Socket application, const std::string& /*peer*/) {
    std::erase_if(channels, std::mem_fn(&std::weak_ptr<Channel>::expired));
    lost_data |= channels.size() >= max_applications;
    if (channels.size() >= max_applications)
      return options.log(fmt::format("refused a connection: {} are open", max_applications));
    const auto channel = std::make_shared<Channel>(io, options, ++count, std::move(application), lost_data);
    channels.push_back(channel);
    sockets::spawn(io, Channel::drain_application(channel));
    sockets::spawn(io, Channel::feed_server(channel));
  };
  const auto complain = [&](sockets::ErrorCode error) { options.log("cannot accept connections: " + error.message()); };
  auto listener = std::make_unique<sockets::Listener>(io, options.listen, sockets::Listener::Handlers{carry, complain});
  asio::signal_set signals(io, SIGINT, SIGTERM);
  signals.async_wait([&io](boost::system::error_code /*cancelled*/, int /*number*/) { io.stop(); });
  std::signal(SIGPIPE, SIG_IGN);
  options.on_ready(listener->address());
  io.run();

  signals.async_wait([](boost::system::error_code /*cancelled*/, int /*repeat*/) {});
  io.restart();
  io.run_for(support::repeat_time);
  signals.cancel();
  listener->accept_waiting(max_applications);
  listener.reset();
  let_armnn_finish(io, signals, options, [&] {
    std::uint64_t running = 0;
    for_each_channel([&](const Channel& channel) { running += channel.has_running_armnn() ? 1U : 0U; });
    return running;
  });

  constexpr auto flush_time = 3s;
  for_each_channel([deadline = Clock::now() + flush_time / 2](Channel& channel) { channel.stop(deadline); });
  io.restart();
  io.run_for(flush_time);
  for_each_channel([](Channel& channel) { channel.lose_server("the bridge is stopping"); });
  io.restart();
  io.run();
  return !lost_data;
}

}  // namespace gatord::sim
