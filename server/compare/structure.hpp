#pragma once

// What two runs must share, whatever their speed. Things are compared by name, never by UID or GUID.

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "gatord/mock/snapshot.hpp"
#include "gatord/protocol/directory_index.hpp"

namespace gatord::compare {

/// Names counters as "category/name", and adds the device and set where either recording needs them to tell two apart.
class CounterNames {
 public:
  CounterNames(const protocol::DirectoryIndex& base, const protocol::DirectoryIndex& fresh);
  [[nodiscard]] std::string of(const protocol::DirectoryIndex::Entry& entry,
                               const protocol::DirectoryIndex& index) const;

 private:
  std::set<std::string> ambiguous_;
};

/// These give a sentence for each change.
std::vector<std::string> directory_changes(const mock::Agent& base, const mock::Agent& fresh);
/// Of the layers that both have, with those of equal name taken together.
std::vector<std::string> backend_changes(const mock::Agent& base, const mock::Agent& fresh);

/// Calls `visit` with each key of either map, and its two values or nulls.
template <class Map, class Visit>
void for_each_pair(const Map& base, const Map& fresh, Visit visit) {
  using Value = const typename Map::mapped_type*;
  std::map<typename Map::key_type, std::pair<Value, Value>> pairs;
  for (const auto& [key, value] : base) pairs[key].first = &value;
  for (const auto& [key, value] : fresh) pairs[key].second = &value;
  for (const auto& [key, pair] : pairs) visit(key, pair.first, pair.second);
}

}  // namespace gatord::compare
