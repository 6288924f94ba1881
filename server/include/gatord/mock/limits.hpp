#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

#include "gatord/protocol/directory.hpp"
#include "gatord/protocol/framer.hpp"

namespace gatord::mock {

struct Limits {
  // For each agent:
  std::uint32_t max_packet = protocol::default_max_packet;
  std::size_t max_counters = protocol::uid_space;
  std::size_t max_entities = 65536;  ///< Open spans; and, apart from those, networks, layers and workloads.
  std::size_t max_labels = 65536;
  std::size_t max_findings = 100;
  std::uint64_t max_recording = std::uint64_t{64} << 30;

  // For the server:
  std::size_t max_agents = 10000;
  std::size_t keep_agents = 10000;  ///< Agents that have left and stay in the report.
  std::chrono::nanoseconds handshake_timeout = std::chrono::seconds(10);
  std::chrono::nanoseconds peer_timeout = std::chrono::seconds(60);  ///< For a TCP peer whose machine stops answering.
  std::uint64_t keep_memory = 256U << 20;                            ///< Bytes, for the agents that have left.
  std::size_t max_sessions = 1024;
  std::chrono::nanoseconds session_timeout = std::chrono::hours(1);  ///< For one without an agent or a request.
};

/// Throws std::runtime_error, naming the member, for a limit under which nothing could work.
void check_limits(const Limits& limits);

}  // namespace gatord::mock
