#include "client-sim/bridge/bridge.hpp"

#include <csignal>
#include <memory>
#include <utility>
#include <vector>

#include <boost/asio/signal_set.hpp>
#include <fmt/format.h>

#include "client-sim/bridge/channel.hpp"
#include "support/sockets/listener.hpp"
#include "support/terminal/signals.hpp"
#include "support/text/text.hpp"

namespace gatord::sim {
namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;
using support::Clock;

constexpr std::size_t max_applications = 256;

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
    channel->start();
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
  for_each_channel([](Channel& channel) { channel.abandon(); });
  io.restart();
  io.run();
  return !lost_data;
}

}  // namespace gatord::sim
