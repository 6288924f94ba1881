#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "gatord/protocol/directory.hpp"

namespace gatord::protocol {

/// Finds the records of a valid directory by UID.
class DirectoryIndex {
 public:
  struct Entry {
    const Category* category;
    const Counter* counter;
  };

  explicit DirectoryIndex(std::shared_ptr<const Directory> directory);

  [[nodiscard]] const std::shared_ptr<const Directory>& directory() const { return directory_; }

  /// Every counter, by rising UID.
  [[nodiscard]] const std::vector<Entry>& counters() const { return counters_; }

  /// These give null for a UID that is not declared.
  [[nodiscard]] const Entry* counter(Uid uid) const;
  [[nodiscard]] const Device* device(Uid uid) const;
  [[nodiscard]] const CounterSet* counter_set(Uid uid) const;

  /// Every UID of every counter, rising.
  [[nodiscard]] std::vector<Uid> all_uids() const;

  struct Admission {
    std::vector<Uid> uids;                 ///< Sorted, without repeats.
    const CounterSet* full_set = nullptr;  ///< A set that had to turn counters away.
    std::size_t wanted_of_full_set = 0;
  };

  /// What a well-behaved agent keeps of a selection: declared UIDs, and of each set as many counters as it allows.
  /// A per-core counter takes one place in its set.
  [[nodiscard]] Admission admit(std::vector<Uid> wanted) const;

 private:
  std::shared_ptr<const Directory> directory_;
  std::vector<Entry> counters_;
  std::vector<const Device*> devices_;
  std::vector<const CounterSet*> sets_;
};

}  // namespace gatord::protocol
