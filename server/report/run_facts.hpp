#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "support/error.hpp"

namespace gatord::report {

/// What the preload library did, over all processes of a run.
struct PreloadFigures {
  std::uint64_t runtimes = 0;  ///< In which it took effect.
  std::uint64_t waits = 0;     ///< Of the application, for a send buffer.
  std::uint64_t waited_ns = 0;
  std::uint64_t longest_wait_ns = 0;
};

/// What a verdict needs that no agent's stream can tell.
struct RunFacts {
  support::Failure failure{};
  std::vector<std::string> advice{};  ///< Likely causes, and their cures.
  std::optional<PreloadFigures> preload{};
  bool needs_dropped_agents = false;  ///< They were to be judged again, and count as failed because they are gone.
};

}  // namespace gatord::report
