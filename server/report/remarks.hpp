#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace gatord::report {

/// What the preload library did, over all processes of a run.
struct PreloadFigures {
  std::uint64_t runtimes = 0;  ///< In which it took effect.
  std::uint64_t waits = 0;     ///< Of the application, for a send buffer.
  std::uint64_t waited_ns = 0;
  std::uint64_t longest_wait_ns = 0;
};

/// What `run` adds to a verdict. None of it has a part in the verdict.
struct Remarks {
  std::vector<std::string> advice{};  ///< Likely causes, and their cures.
  std::optional<PreloadFigures> preload{};
};

}  // namespace gatord::report
