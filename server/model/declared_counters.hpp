#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>

#include "gatord/protocol/directory_index.hpp"
#include "support/threads/mutex.hpp"

namespace gatord::model {

/// The counters that one gatord would know, from all the agents that are judged together. It removes a counter for good
/// when it is declared again with other properties. Any thread may use this.
class DeclaredCounters {
 public:
  /// Further counters are not remembered.
  static constexpr std::size_t most_counters = 1U << 18;

  void declare(const protocol::DirectoryIndex& directory);
  /// Says which of the directory's counters gatord has removed first, and why.
  [[nodiscard]] std::optional<std::string> find_removed(const protocol::DirectoryIndex& directory) const;
  void clear();

 private:
  /// Only hashes are kept, so that long texts cost nothing.
  using Properties = std::array<std::uint64_t, 5>;
  struct Known {
    Properties properties;
    const char* changed = nullptr;  ///< The property for which it was removed.
  };

  mutable support::Mutex mutex_;
  std::unordered_map<std::uint64_t, Known> by_name_ GATORD_GUARDED_BY(mutex_);
  bool has_removed_ GATORD_GUARDED_BY(mutex_) = false;
};

}  // namespace gatord::model
