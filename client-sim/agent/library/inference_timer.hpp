#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "client-sim/agent/library/device_clock.hpp"
#include "gatord/agent.hpp"
#include "support/error.hpp"

namespace gatord::agent::detail {

struct Network {
  std::string name;
  std::vector<Layer> layers;
  DeviceClock clock{};  ///< Without a function if it has none.
};

struct InferenceRecord {
  struct Execution {
    std::size_t layer;
    std::uint64_t start;  ///< These two are nanoseconds once the inference has ended.
    std::uint64_t end;
    bool is_of_device = false;
  };
  NetworkId network = 0;
  std::uint64_t thread = 0;
  std::uint64_t start_ns = 0;
  std::uint64_t end_ns = 0;
  std::vector<Execution> executions{};
  /// What is wrong with its times. They are sent as they are, so that the server finds it too.
  support::Failure wrong_time{};
  bool is_usable = true;

  [[nodiscard]] std::size_t size() const { return 1 + executions.size(); }
};

/// Takes the times of one inference.
class InferenceTimer {
 public:
  /// `network` is null for an id that was never given out.
  InferenceTimer(NetworkId id, std::shared_ptr<const Network> network);

  void begin_layer(std::size_t layer);
  void end_layer();
  /// Throws std::invalid_argument for a device's times if the network has no clock.
  void add(InferenceRecord::Execution execution);
  /// Lets an exception of the device's clock through.
  InferenceRecord finish();

 private:
  [[nodiscard]] bool has_clock() const { return network_ && network_->clock.read; }
  void convert_ticks();

  std::shared_ptr<const Network> network_;
  ClockPair start_;
  InferenceRecord record_;
  bool in_layer_ = false;
};

}  // namespace gatord::agent::detail
