#pragma once

#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <thread>

#include "client-sim/agent/connection.hpp"
#include "client-sim/agent/library/host_agent.hpp"
#include "gatord/agent.hpp"

namespace gatord::agent::detail {

/// What is behind a `Client`: the library's thread, and the way to it from the host's threads.
class Service {
 public:
  explicit Service(Options options) { host_.options = std::move(options); }

  /// Whether this is a copy in a child of `fork`, which has no thread, and whose locks may be held for ever.
  /// The functions after `start` then do nothing.
  [[nodiscard]] bool is_inherited() const { return process_ != ::getpid(); }

  /// Throws once it has started.
  Declarations& declarations();
  void start(ReadCounter read);

  NetworkId add_network(Network network);
  /// Gives null for an id that was never given out. Each call needs one of `submit`.
  std::shared_ptr<const Network> begin_inference(NetworkId id);
  void submit(InferenceRecord inference);
  /// As those of the sampler.
  std::uint64_t begin_job(std::uint64_t object_id);
  void end_job(std::uint64_t number);

  [[nodiscard]] Statistics statistics() const;
  void stop();

 private:
  void start_thread();
  void run();
  sockets::Task keep_connected(sockets::Address address, sim::Identity identity);
  sockets::Task keep_reading();
  void wake();
  void note_error(std::string error);
  void give_up(std::string reason);
  void drop_inference(const char* reason) GATORD_REQUIRES(host_.mutex);
  void drop_queue() GATORD_REQUIRES(host_.mutex);
  [[nodiscard]] bool is_stopping() const;

  Host host_;
  const pid_t process_ = ::getpid();
  sockets::asio::io_context io_{1};
  sockets::Timer timer_{io_};
  sockets::Timer reading_timer_{io_};
  std::optional<sim::Connection> connection_;
  support::Mutex stop_mutex_;
  bool has_finished_ GATORD_GUARDED_BY(host_.mutex) = false;
  std::uint64_t open_inferences_ GATORD_GUARDED_BY(host_.mutex) = 0;
  std::atomic<bool> started_ = false;
  std::atomic<bool> is_waking_ = false;
  std::thread thread_;
};

}  // namespace gatord::agent::detail
