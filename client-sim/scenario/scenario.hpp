#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client-sim/agent/agent_core.hpp"
#include "client-sim/agent/conversation.hpp"
#include "gatord/protocol/directory.hpp"

namespace gatord::sim {

/// A counter's raw values. They depend only on the seed, the UID and the number of the sample.
struct Waveform {
  enum class Shape : std::uint8_t { constant, sine, ramp, square, noise };
  Shape shape = Shape::constant;
  std::uint32_t min = 0;
  std::uint32_t max = 1;
  std::uint64_t cycle = 100;  ///< In samples.
  double jitter = 0;          ///< As a share of the range.

  [[nodiscard]] std::uint32_t at(std::uint64_t sample, std::uint32_t core, std::uint64_t seed) const;
};

/// From 0 up to 1, and the same on every machine.
double seeded_noise(std::uint64_t seed, std::uint64_t position);

struct ScenarioLayer {
  std::string name;
  std::string backend;
  Duration time{};
  bool per_inference = false;  ///< Gets a new workload at each inference, as Arm NN's inputs and outputs do.
};

struct ScenarioNetwork {
  std::string name;
  Duration interval{};
  std::uint64_t inferences = UINT64_MAX;
  double jitter = 0;
  std::vector<ScenarioLayer> layers;
};

struct Scenario {
  Identity identity;
  std::uint64_t seed = 1;
  std::optional<Duration> duration;
  Duration job_interval = std::chrono::milliseconds(10);
  Duration clock_offset{};                      ///< Added to the time, to give a timestamp.
  std::map<protocol::Uid, Waveform> waveforms;  ///< By each counter's first UID.
  std::vector<ScenarioNetwork> networks;
};

/// Throws as "origin:line: ...".
Scenario parse_scenario(std::string_view toml, const std::string& origin);

/// configs/npu.toml, as it was at build time.
Scenario default_scenario();

/// The scenario must outlive the agent. `number` counts from 0, and varies the seed.
std::unique_ptr<AgentCore> make_scenario_agent(const Scenario& scenario, std::size_t number = 0);

/// The scenario as an annotating process. Its threads count from 0, and there is one more than there are networks.
std::unique_ptr<AgentCore> make_annotating_thread(const Scenario& scenario, std::size_t process, std::size_t thread);

/// Files of configs/, by their names. scripts/cmake/embed.cmake defines it.
const std::map<std::string_view, std::string_view>& built_in_scenarios();

}  // namespace gatord::sim
