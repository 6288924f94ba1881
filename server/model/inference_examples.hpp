#pragma once

// The slowest and a typical inference of each network, layer by layer, for the page's picture of them.
//
// The median is known only at the end. So one inference is kept for each range of times, and the typical one is chosen
// among those when it is asked for.

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include "gatord/mock/snapshot.hpp"
#include "server/model/durations.hpp"

namespace gatord::model {

class InferenceExamples {
 public:
  static constexpr std::uint32_t most_networks = 16;
  static constexpr std::size_t most_steps = 2048;  ///< Of one inference.

  /// Networks and inferences count from 1. A step may come before or after the end of its inference.
  void add_step(std::uint32_t network, std::uint64_t inference, std::uint32_t position, std::uint64_t start_ns,
                std::uint64_t end_ns);
  /// `all` are the load's inferences, this one included.
  void add_inference(std::uint32_t network, std::uint64_t inference, std::uint64_t start_ns, std::uint64_t end_ns,
                     const Durations& all);

  /// `key` is what the other functions were given as the network.
  void describe(std::uint32_t key, mock::Network& network) const;

 private:
  static constexpr std::size_t most_running = 8;
  static constexpr std::size_t most_kept = 48;

  struct Example {
    mock::Inference inference;  ///< Its steps start at the agent's times.
    std::uint64_t start_ns = 0;
  };
  struct Network {
    std::vector<Example> running;           ///< The newest last.
    std::map<std::uint64_t, Example> kept;  ///< For each range of times, the one that was nearest to the median.
    Example slowest;
    std::uint64_t median_ns = 0;  ///< As of some inferences ago.
    std::uint64_t last_ended = 0;
  };

  [[nodiscard]] bool has_room_for(std::uint32_t network) const;
  static void keep_if_typical(Network& network, Example example);

  std::map<std::uint32_t, Network> networks_;
};

}  // namespace gatord::model
