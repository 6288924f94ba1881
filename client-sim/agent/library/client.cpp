#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <condition_variable>
#include <csignal>
#include <stdexcept>
#include <thread>
#include <tuple>
#include <utility>

#include <boost/asio/post.hpp>

#include "client-sim/agent/connection.hpp"
#include "client-sim/agent/library/host_agent.hpp"
#include "gatord/agent.hpp"
#include "protocol/preload/contract.hpp"
#include "support/files/file.hpp"

namespace gatord::agent {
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
                   .info = "gatord::agent",
                   .hardware_version = options.hardware_version,
                   .software_version = options.software_version,
                   .process_name = options.process_name.empty() ? program_invocation_short_name : options.process_name},
      .directory = std::make_shared<const protocol::Directory>(host.declarations.directory()),
      .order = protocol::native_order,
      .has_timeline = true,
      .has_jobs = false,
      .waits_for_ever = true,
      .shortest_period_us =
          static_cast<std::uint32_t>(std::clamp<std::int64_t>(options.shortest_period.count(), 1, UINT32_MAX))};
}

}  // namespace

class Client::Impl {
 public:
  Host host;
  const pid_t process = ::getpid();

  /// Whether this is a copy in a child of `fork`, which has no thread, and whose lock may be held for ever.
  [[nodiscard]] bool is_inherited() const { return process != ::getpid(); }

  Declarations& declarations() {
    if (started_)
      throw std::invalid_argument("devices, sets and counters are added before start, which is called once");
    return host.declarations;
  }

  void start(ReadCounter read) {
    const std::vector<Declarations::Source>& sources = declarations().sources();
    if (!read && !sources.empty()) throw std::invalid_argument("start needs a function that reads the counters");
    const sockets::Address address = server_address(host.options.address);
    host.read = std::move(read);
    host.totals_sent.clear();
    for (const auto& source : sources)
      host.totals_sent.push_back(source.absolute ? 0 : host.read(source.counter, source.core));
    sockets::spawn(io_, keep_connected(address, identity_of(host)));

    // The host's signals are for the host's threads.
    sigset_t all;
    sigset_t before;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &before);
    const std::unique_ptr<sigset_t, void (*)(sigset_t*)> restore(
        &before, [](sigset_t* mask) { ::pthread_sigmask(SIG_SETMASK, mask, nullptr); });
    thread_ = std::thread([this] { run(); });
    started_ = true;
  }

  void submit(Inference::Record inference) {
    if (is_inherited()) return;
    const support::Lock lock(host.mutex);
    if (host.timeline_off) return;
    const Host::Network* network =
        inference.network < host.networks.size() ? host.networks[inference.network].get() : nullptr;
    const auto is_valid = [network](const Inference::Record::Execution& one) {
      return one.layer < network->layers.size() && one.start_ns <= one.end_ns;
    };
    if (network == nullptr || !std::ranges::all_of(inference.executions, is_valid)) {
      host.statistics.last_error =
          "an inference had an unknown network or layer, or a layer that ended before it began";
      ++host.statistics.inferences_dropped;
    } else if (host.stopping || host.queued + inference.size() > host.options.queue_size) {
      ++host.statistics.inferences_dropped;
    } else {
      if (host.queue.empty()) wake();
      host.queued += inference.size();
      host.queue.push_back(std::move(inference));
    }
  }

  void wake() {
    post(io_, [this] {
      if (connection_) connection_->wake();
    });
  }

  void stop() {
    const support::Lock one_at_a_time(stop_mutex_);
    support::Lock lock(host.mutex);
    host.stopping = true;
    if (thread_.joinable()) {
      wake();
      post(io_, [this] {
        if (!connection_) timer_.cancel();
      });
      const auto deadline = support::deadline_after(host.options.stop_timeout);
      while (!has_finished_ && Clock::now() < deadline) finished_.wait_until(lock, deadline);
      if (!has_finished_) host.statistics.last_error = "the server had not read everything within stop_timeout";
      lock.unlock();
      io_.stop();
      thread_.join();
      lock.lock();
    }
    drop_queue();
  }

 private:
  void run() {
    try {
      io_.run();
    } catch (const std::exception& error) {
      give_up(error.what());
    }
    connection_.reset();
    const support::Lock lock(host.mutex);
    has_finished_ = true;
    finished_.notify_all();
  }

  sockets::Task keep_connected(sockets::Address address, sim::Identity identity) {
    do {
      try {
        sockets::Socket socket(io_);
        co_await sockets::connect(socket, address, 10s);
        connection_.emplace(std::move(socket), std::make_unique<HostAgent>(host, identity));
        connection_->start(io_, [this] { timer_.cancel(); });
        co_await sockets::sleep_until(timer_, Clock::time_point::max());
        if (const support::Failure& failure = connection_->failure()) give_up(*failure);
      } catch (const std::runtime_error& error) {
        give_up(error.what());
      }
      connection_.reset();
      if (!is_stopping()) co_await sockets::sleep_until(timer_, Clock::now() + 1s);
    } while (!is_stopping());
  }

  /// What waits would be stale by the time that there is a server.
  void give_up(std::string reason) {
    const support::Lock lock(host.mutex);
    host.statistics.last_error = std::move(reason);
    drop_queue();
  }

  void drop_queue() GATORD_REQUIRES(host.mutex) {
    host.statistics.inferences_dropped += host.queue.size();
    host.queue.clear();
    host.queued = 0;
  }

  bool is_stopping() const {
    const support::Lock lock(host.mutex);
    return host.stopping;
  }

  sockets::asio::io_context io_{1};
  sockets::Timer timer_{io_};
  std::optional<sim::Connection> connection_;
  support::Mutex stop_mutex_;
  std::condition_variable finished_;
  bool has_finished_ GATORD_GUARDED_BY(host.mutex) = false;
  bool started_ = false;
  std::thread thread_;
};

std::uint64_t now_ns() { return support::raw_clock_ns(); }

Client::Client(Options options) : impl_(std::make_unique<Impl>()) { impl_->host.options = std::move(options); }

Client::~Client() {
  stop();
  if (impl_->is_inherited()) std::ignore = impl_.release();
}

void Client::add_device(const std::string& name, std::uint16_t cores) { impl_->declarations().add_device(name, cores); }

void Client::add_counter_set(const std::string& name, std::uint16_t count) {
  impl_->declarations().add_counter_set(name, count);
}

CounterId Client::add_counter(const Counter& counter) { return impl_->declarations().add_counter(counter); }

void Client::start(ReadCounter read) { impl_->start(std::move(read)); }

NetworkId Client::add_network(std::string name, std::vector<Layer> layers) {
  if (impl_->is_inherited()) return 0;
  auto network = std::make_shared<const Host::Network>(Host::Network{std::move(name), std::move(layers)});
  const support::Lock lock(impl_->host.mutex);
  impl_->host.networks.push_back(std::move(network));
  impl_->wake();
  return static_cast<NetworkId>(impl_->host.networks.size() - 1);
}

Statistics Client::statistics() const {
  if (impl_->is_inherited()) return {.last_error = "the client belongs to the process that this one was forked from"};
  const support::Lock lock(impl_->host.mutex);
  return impl_->host.statistics;
}

void Client::stop() noexcept {
  if (!impl_->is_inherited()) impl_->stop();
}

Inference::Inference(Client& client, NetworkId network)
    : client_(client),
      record_(std::make_unique<Record>(Record{network, static_cast<std::uint64_t>(::gettid()), now_ns()})) {}

Inference::~Inference() { end(); }

void Inference::begin_layer(std::size_t layer) {
  end_layer();
  const std::uint64_t now = now_ns();
  add_layer(layer, now, now);
  in_layer_ = record_ != nullptr;
}

void Inference::end_layer() {
  if (std::exchange(in_layer_, false)) record_->executions.back().end_ns = now_ns();
}

void Inference::add_layer(std::size_t layer, std::uint64_t start_ns, std::uint64_t end_ns) {
  end_layer();
  if (record_) record_->executions.push_back({layer, start_ns, end_ns});
}

void Inference::end() noexcept {
  end_layer();
  const std::unique_ptr<Record> record = std::move(record_);
  if (!record) return;
  record->end_ns = now_ns();
  // The hardware's clock may be a little off, and an inference covers its layers.
  for (const Record::Execution& execution : record->executions) {
    record->start_ns = std::min(record->start_ns, execution.start_ns);
    record->end_ns = std::max(record->end_ns, execution.end_ns);
  }
  client_.impl_->submit(std::move(*record));
}

}  // namespace gatord::agent
