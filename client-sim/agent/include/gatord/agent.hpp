#pragma once

// An agent for a driver or an SDK. Link gatord::agent; docs/agent.md is the manual.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace gatord::agent {

/// Counters and networks are numbered from 0, in the order in which they are added.
using CounterId = std::uint32_t;
using NetworkId = std::uint32_t;

/// Texts are 7-bit ASCII. A category, units and a set's name have only letters, digits and `_`.
struct Counter {
  std::string category;
  std::string name;
  std::string description{};
  std::string units{};
  bool absolute = false;  ///< A level, such as a temperature. Otherwise it counts events.
  double multiplier = 1;  ///< What a person reads is the raw value times this.
  std::string device{};   ///< The name of one that was added before, or empty.
  bool per_core = false;  ///< It has a value for each core of that device.
  std::string set{};      ///< The name of one that was added before, or empty.
  /// The bits of the register that counts the events, up to 64. With fewer than 64, a total that goes down has wrapped.
  /// With 64 it was reset. With 0 it was reset too, but the total is distrusted if that looks like a wrap.
  unsigned width = 0;
};

/// Gives the running total of a counter that counts events, or the level of an absolute one.
/// It is called from `start`, from the library's thread, and at both ends of a selected `Job`. No two calls overlap.
using ReadCounter = std::function<std::uint64_t(CounterId counter, std::uint32_t core)>;

struct Layer {
  std::string name;
  std::string backend;
};

/// The clock with which a device stamps its layers. It must run steadily for as long as an inference does.
struct DeviceClock {
  std::function<std::uint64_t()> read;  ///< Gives its ticks. An `Inference` calls it, at its start and at its end.
  double hertz = 0;                     ///< Its nominal rate. If it is 0, `add_network` measures it.
  unsigned width = 64;                  ///< The bits of its register.
};

struct Options {
  /// `HOST:PORT`, `@NAME` or `unix:PATH`. If empty: the variable GATORD_ADDRESS, or else gatord's own socket.
  std::string address{};
  std::string process_name{};  ///< If empty, the program's.
  std::string hardware_version{};
  std::string software_version{};
  std::chrono::microseconds shortest_period{1000};  ///< A selection with a shorter one gets this.
  std::size_t queue_size = 65536;                   ///< How many inferences and layers may wait to be sent.
  std::chrono::milliseconds stop_timeout{1000};     ///< How long `stop` waits for the server.
  /// How often a register of fewer than 64 bits is read. It must go less than half way round in that time.
  std::chrono::microseconds register_period{10'000};
};

struct Statistics {
  bool connected = false;  ///< And acknowledged.
  std::uint64_t connections = 0;
  std::uint64_t captures_sent = 0;
  std::uint64_t captures_dropped = 0;  ///< Of periods and of jobs. The next capture makes up their events.
  std::uint64_t inferences_sent = 0;
  std::uint64_t inferences_dropped = 0;  ///< Those that end while the server has the timeline off do not count.
  std::string last_error;                ///< Why a connection failed or ended, or what was wrong with the host's data.
};

/// The clock of all timestamps: nanoseconds on CLOCK_MONOTONIC_RAW.
std::uint64_t now_ns();

class Client;

namespace detail {
class Service;
class InferenceTimer;
}  // namespace detail

/// One run of a network, from its construction until `end` or its destruction. It is sent whole or not at all.
/// It belongs to one thread at a time, and must not outlive its client.
class Inference {
 public:
  Inference(Client& client, NetworkId network);
  Inference(const Inference&) = delete;
  Inference& operator=(const Inference&) = delete;
  ~Inference();

  /// Ends the layer before. `layer` is a position in the network's list.
  void begin_layer(std::size_t layer);
  void end_layer();
  /// For a layer that was timed on the clock of `now_ns`. It must lie inside the inference.
  void add_layer(std::size_t layer, std::uint64_t start_ns, std::uint64_t end_ns);
  /// The same in ticks of the network's `DeviceClock`. Throws std::invalid_argument if the network has none.
  void add_device_layer(std::size_t layer, std::uint64_t start_ticks, std::uint64_t end_ticks);
  void end() noexcept;

 private:
  detail::Service& service_;
  std::unique_ptr<detail::InferenceTimer> timer_;
};

/// One run of a job, from its construction until `end` or its destruction. If the server has selected that object id,
/// both ends read the counters that it chose. It belongs to one thread at a time, and must not outlive its client.
class Job {
 public:
  /// The host chooses the ids, one for each kind of job, and tells its users.
  Job(Client& client, std::uint64_t object_id);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job();

  void end() noexcept;

 private:
  detail::Service& service_;
  std::uint64_t number_;  ///< Among those that are captured, or 0.
};

/// Does the socket, the handshake, the selections and the timing on a thread of its own, and connects again each
/// second while there is no server. A server that is slow or gone costs data, which is counted, and never holds up the
/// host.
class Client {
 public:
  explicit Client(Options options = {});
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  /// These three come before `start`. They throw std::invalid_argument for what gatord would refuse or lose.
  void add_device(const std::string& name, std::uint16_t cores);
  /// `count` of the set's counters can be active at once.
  void add_counter_set(const std::string& name, std::uint16_t count);
  CounterId add_counter(const Counter& counter);

  /// Events count from here. Returns once it has greeted the server or found none, or after a quarter of
  /// `Options::stop_timeout`. Throws std::invalid_argument for a bad address, or for counters without `read`.
  void start(ReadCounter read = {});

  // Any thread may call the rest.

  NetworkId add_network(std::string name, std::vector<Layer> layers);
  /// For a network whose layers a device times. Throws std::invalid_argument for a bad clock.
  NetworkId add_network(std::string name, std::vector<Layer> layers, DeviceClock clock);
  [[nodiscard]] Statistics statistics() const;

  /// Sends a last capture and what still waits, within `Options::stop_timeout`. The destructor calls it.
  /// Without it, the server takes the stream for unfinished.
  void stop() noexcept;

 private:
  friend class Inference;
  friend class Job;
  std::unique_ptr<detail::Service> service_;
};

}  // namespace gatord::agent
