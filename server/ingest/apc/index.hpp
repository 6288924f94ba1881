#pragma once

// The agents of a capture are interleaved, and the model takes one at a time. So one pass finds where each has its
// frames, and then each is read from there.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "gatord/mock/limits.hpp"
#include "gatord/mock/snapshot.hpp"
#include "gatord/protocol/annotate/messages.hpp"
#include "server/ingest/apc/frames.hpp"

namespace gatord::ingest::apc {

/// Where some frames are, in order. Other frames can lie among them.
using Extents = std::vector<Extent>;

struct Index {
  static constexpr std::size_t most_streams = 1U << 18;
  static constexpr std::size_t most_extents = 1U << 19;

  /// One connection. Its id can be another's before and after it.
  struct Stream {
    std::uint64_t first_frame = 0;
    std::uint64_t last_frame = 0;
  };
  /// A pipe agent, or the threads of an annotating process.
  struct Agent {
    mock::Protocol speaks{};
    std::optional<protocol::annotate::Greeting> greeting{};
    std::vector<Stream> streams{};  ///< By their first frames.
    Extents extents{};
    std::string name{};
    mock::ThreadNames threads{};
  };

  std::vector<Agent> agents{};                            ///< In the order in which they came.
  std::map<std::uint32_t, std::uint32_t> cores_by_key{};  ///< For the counters that have samples.
  Extents counter_extents{};
  bool has_too_many_counters = false;
  std::uint64_t start_ns = 0;                          ///< On CLOCK_MONOTONIC_RAW.
  std::vector<protocol::Problem> problems{};           ///< The first of each kind.
  std::map<std::string, std::uint64_t> passed_over{};  ///< Bytes, by what they are.
};

/// Throws for a file that is no capture's, and past the limits on agents and streams.
Index index_of(const DataFile& file, const mock::Limits& limits);

}  // namespace gatord::ingest::apc
