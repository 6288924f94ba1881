#pragma once

// A counter is known by its names. Its UID is only where the directory in force has put it.

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "gatord/mock/snapshot.hpp"
#include "gatord/protocol/directory.hpp"
#include "gatord/protocol/directory_index.hpp"

namespace gatord::model {

/// A series of a source that numbers its counters itself, and may name any core.
struct CounterId {
  std::uint32_t id = 0;
  std::uint32_t core = 0;
};

/// Describes the counters of one directory.
class CounterDescriptions {
 public:
  explicit CounterDescriptions(std::shared_ptr<const protocol::Directory> directory);

  [[nodiscard]] const protocol::DirectoryIndex& directory() const { return directory_; }

  /// A series without samples, for a UID of the directory.
  [[nodiscard]] mock::Series of(protocol::Uid uid) const;
  [[nodiscard]] mock::Series of(CounterId counter) const;

 private:
  protocol::DirectoryIndex directory_;
  std::vector<std::string> qualifiers_;  ///< For each counter, or empty if all names differ.
  std::map<std::uint32_t, protocol::Uid> uids_by_id_;
};

}  // namespace gatord::model
