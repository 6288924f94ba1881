#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include <boost/unordered/unordered_flat_map.hpp>

#include "gatord/protocol/timeline.hpp"

namespace gatord::ingest {

using protocol::Guid;

template <class Value>
using GuidMap = boost::unordered_flat_map<Guid, Value>;

/// Null if the key is absent. The pointer holds until the next insertion.
template <class Map>
[[gnu::always_inline]] inline auto* find_in(Map& map, Guid guid) {
  const auto found = map.find(guid);
  return found == map.end() ? nullptr : &found->second;
}

/// A GuidMap for entities. Agents count their GUIDs upwards, so it knows without a search that a new one is absent.
template <class Value>
class EntityMap {
 public:
  /// True only if the GUID is absent. False tells nothing.
  [[nodiscard]] bool is_above_all(Guid guid) const { return guid > highest_; }

  /// Null if the GUID is absent. The pointer holds until the next insertion.
  [[gnu::always_inline]] Value* find(Guid guid) { return is_above_all(guid) ? nullptr : find_in(map_, guid); }
  [[nodiscard]] bool contains(Guid guid) const { return !is_above_all(guid) && map_.contains(guid); }
  Value& at(Guid guid) { return map_.at(guid); }
  [[nodiscard]] const Value& at(Guid guid) const { return map_.at(guid); }

  /// Adds the GUID if it is absent.
  Value& add(Guid guid) {
    highest_ = std::max(highest_, guid);
    return map_[guid];
  }

  void erase(Guid guid) { map_.erase(guid); }
  template <class Predicate>
  void erase_all(Predicate is_unwanted) {
    erase_if(map_, [&](const auto& entry) { return is_unwanted(entry.second); });
  }
  /// Lets `keep` change the GUID's value, if it has one, and erases the value unless that answers true.
  template <class Keep>
  void keep_if(Guid guid, Keep keep) {
    const auto found = map_.find(guid);
    if (found == map_.end()) return;
    const bool is_kept = keep(found->second);
    if (!is_kept) map_.erase(found);
  }

  [[nodiscard]] std::size_t size() const { return map_.size(); }
  [[nodiscard]] const GuidMap<Value>& entries() const { return map_; }

 private:
  GuidMap<Value> map_;
  Guid highest_ = 0;  ///< Of all that were ever added.
};

/// The keys by rising `Value::age`, which counts up as entries are made.
/// Bounded maps drop their older half at once, so that the cost for each entry stays constant.
template <class Value>
std::vector<Guid> oldest_first(const GuidMap<Value>& map, std::size_t most) {
  std::vector<std::pair<std::uint64_t, Guid>> entries;
  entries.reserve(map.size());
  for (const auto& [guid, value] : map) entries.emplace_back(value.age, guid);
  std::ranges::sort(entries);
  std::vector<Guid> guids(std::min(most, entries.size()));
  for (std::size_t i = 0; i < guids.size(); ++i) guids[i] = entries[i].second;
  return guids;
}

template <class Value>
std::vector<Guid> older_half(const GuidMap<Value>& map) {
  return oldest_first(map, (map.size() + 1) / 2);
}

}  // namespace gatord::ingest
