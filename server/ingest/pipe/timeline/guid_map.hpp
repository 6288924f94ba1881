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
