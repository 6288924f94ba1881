#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include "server/model/events.hpp"

namespace gatord::compare {

/// Finds the time of a span that no span inside it accounts for. Spans nest on different channels of one thread.
class Nesting {
 public:
  /// A thread's spans come in the order of their ends.
  std::uint64_t own_ns(const model::Span& span);

 private:
  /// Past this many, the older ones are forgotten, and count as the own time of a span around them.
  static constexpr std::size_t most_kept = 1U << 18;

  struct Ended {
    std::uint64_t start_ns;
    std::uint64_t end_ns;
    std::size_t channel;
  };

  std::map<std::uint64_t, std::vector<Ended>> outermost_;  ///< By thread.
  std::size_t kept_ = 0;
};

}  // namespace gatord::compare
