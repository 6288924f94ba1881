#pragma once

#include <map>
#include <utility>

namespace gatord::compare {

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
