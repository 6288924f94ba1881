#include "client-sim/agent/library/service.hpp"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <stdexcept>
#include <utility>

#include <boost/asio/post.hpp>

#include "protocol/preload/contract.hpp"
#include "support/files/file.hpp"

namespace gatord::agent::detail {
namespace {

using namespace std::chrono_literals;
using support::Clock;

sockets::Address server_address(std::string text) {
  if (text.empty()) text = support::environment(preload::address_variable);
  try {
    return sockets::Address(text.empty() ? protocol::armnn_address : text);
  } catch (const std::runtime_error& error) {
    throw std::invalid_argument(error.what());
  }
}

sim::Identity identity_of(const Host& host) {
  const Options& options = host.options;
  return {
      .metadata = {.pid = static_cast<std::uint32_t>(::getpid()),
                   .info = protocol::agent_library_info,
                   .hardware_version = options.hardware_version,
                   .software_version = options.software_version,
                   .process_name = options.process_name.empty() ? program_invocation_short_name : options.process_name},
      .directory = std::make_shared<const protocol::Directory>(host.declarations.directory()),
      .order = protocol::native_order,
      .has_timeline = true,
      .waits_for_ever = true,
      .shortest_period_us =
          static_cast<std::uint32_t>(std::clamp<std::int64_t>(options.shortest_period.count(), 1, UINT32_MAX))};
}

}  // namespace

Declarations& Service::declarations() {
  if (started_) throw std::invalid_argument("devices, sets and counters are added before start, which is called once");
  return host_.declarations;
}

void Service::start(ReadCounter read) {
  const std::vector<Declarations::Source>& sources = declarations().sources();
  if (!read && !sources.empty()) throw std::invalid_argument("start needs a function that reads the counters");
  const sockets::Address address = server_address(host_.options.address);
  host_.sampler = std::make_unique<Sampler>(
      Sampler::Inputs{sources, std::move(read), now_ns, std::bind_front(&Service::note_error, this)});
  sockets::spawn(io_, keep_connected(address, identity_of(host_)));
  if (host_.sampler->has_tallies()) sockets::spawn(io_, keep_reading());
  start_thread();
  started_ = true;

  // A process that died before its first words would be missed by nobody.
  const auto deadline = support::deadline_after(host_.options.stop_timeout / 4);
  support::Lock lock(host_.mutex);
  while (!host_.has_tried && Clock::now() < deadline) host_.progress.wait_until(lock, deadline);
}

void Service::start_thread() {
  // The host's signals are for the host's threads.
  sigset_t all;
  sigset_t before;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &before);
  const std::unique_ptr<sigset_t, void (*)(sigset_t*)> restore(
      &before, [](sigset_t* mask) { ::pthread_sigmask(SIG_SETMASK, mask, nullptr); });
  thread_ = std::thread([this] { run(); });
}

NetworkId Service::add_network(Network network) {
  if (is_inherited()) return 0;
  auto shared = std::make_shared<const Network>(std::move(network));
  const support::Lock lock(host_.mutex);
  host_.networks.push_back(std::move(shared));
  wake();
  return static_cast<NetworkId>(host_.networks.size() - 1);
}

std::shared_ptr<const Network> Service::begin_inference(NetworkId id) {
  if (is_inherited()) return nullptr;
  const support::Lock lock(host_.mutex);
  ++open_inferences_;
  return id < host_.networks.size() ? host_.networks[id] : nullptr;
}

void Service::submit(InferenceRecord inference) {
  if (is_inherited()) return;
  const support::Lock lock(host_.mutex);
  --open_inferences_;
  if (inference.wrong_time) host_.statistics.last_error = *inference.wrong_time;
  if (host_.timeline_off) return;
  if (!inference.is_usable)
    return drop_inference("an inference had an unknown network or layer, or a clock whose function threw");
  if (host_.stopping) return drop_inference("an inference ended after stop");
  if (host_.queued + inference.size() > host_.options.queue_size)
    return drop_inference("an inference did not fit in the queue");
  wake();
  host_.queued += inference.size();
  host_.queue.push_back(std::move(inference));
}

void Service::drop_inference(const char* reason) {
  host_.statistics.last_error = reason;
  ++host_.statistics.inferences_dropped;
  if (host_.stopping) return;
  ++host_.unreported_drops;
  wake();
}

std::uint64_t Service::begin_job(std::uint64_t object_id) {
  return started_ && !is_inherited() ? host_.sampler->begin_job(object_id) : 0;
}

void Service::end_job(std::uint64_t number) {
  if (number == 0 || is_inherited()) return;
  host_.sampler->end_job(number);
  wake();
}

Statistics Service::statistics() const {
  if (is_inherited()) return {.last_error = "the client belongs to the process that this one was forked from"};
  const support::Lock lock(host_.mutex);
  return host_.statistics;
}

void Service::wake() {
  const bool was_waking = is_waking_.exchange(true);
  if (was_waking) return;
  post(io_, [this] {
    is_waking_ = false;
    if (connection_) connection_->wake();
  });
}

void Service::stop() {
  if (is_inherited()) return;
  const support::Lock one_at_a_time(stop_mutex_);
  support::Lock lock(host_.mutex);
  if (!host_.stopping) host_.unreported_drops += open_inferences_;
  host_.stopping = true;
  // The rest of the time is for sending.
  host_.last_try = support::deadline_after(host_.options.stop_timeout / 4 * 3);
  if (thread_.joinable()) {
    wake();
    post(io_, [this] {
      if (!connection_) timer_.cancel();
    });
    const auto deadline = support::deadline_after(host_.options.stop_timeout);
    while (!has_finished_ && Clock::now() < deadline) host_.progress.wait_until(lock, deadline);
    if (!has_finished_) host_.statistics.last_error = "the server had not read everything within stop_timeout";
    lock.unlock();
    io_.stop();
    thread_.join();
    lock.lock();
  }
  drop_queue();
}

void Service::run() {
  try {
    io_.run();
  } catch (const std::exception& error) {
    give_up(error.what());
  }
  connection_.reset();
  const support::Lock lock(host_.mutex);
  has_finished_ = true;
  host_.progress.notify_all();
}

sockets::Task Service::keep_connected(sockets::Address address, sim::Identity identity) {
  do {
    try {
      sockets::Socket socket(io_);
      co_await sockets::connect(socket, address, 10s);
      connection_.emplace(std::move(socket), std::make_unique<HostAgent>(host_, identity));
      connection_->start(io_, [this] { timer_.cancel(); });
      co_await sockets::sleep_until(timer_, Clock::time_point::max());
      if (const support::Failure& failure = connection_->failure()) give_up(*failure);
    } catch (const std::runtime_error& error) {
      give_up(error.what());
    }
    connection_.reset();
    if (!is_stopping()) co_await sockets::sleep_until(timer_, Clock::now() + 1s);
  } while (!is_stopping());
  io_.stop();
}

/// It goes on without a server, and while the socket is full, or a register could wrap unseen.
sockets::Task Service::keep_reading() {
  const support::Duration register_period = std::clamp<std::chrono::microseconds>(
      host_.options.register_period, 100us, duration_cast<std::chrono::microseconds>(Sampler::slow_period));
  const support::Duration period = host_.sampler->has_registers() ? register_period : Sampler::slow_period;
  while (true) {
    co_await sockets::sleep_until(reading_timer_, Clock::now() + period);
    host_.sampler->refresh();
  }
}

void Service::note_error(std::string error) {
  const support::Lock lock(host_.mutex);
  host_.statistics.last_error = std::move(error);
}

/// What waits would be stale by the time that there is a server.
void Service::give_up(std::string reason) {
  const support::Lock lock(host_.mutex);
  host_.statistics.last_error = std::move(reason);
  host_.has_tried = true;
  host_.progress.notify_all();
  drop_queue();
}

void Service::drop_queue() {
  host_.statistics.inferences_dropped += host_.queue.size();
  host_.queue.clear();
  host_.queued = 0;
  host_.unreported_drops = 0;
}

bool Service::is_stopping() const {
  const support::Lock lock(host_.mutex);
  return host_.stopping;
}

}  // namespace gatord::agent::detail
