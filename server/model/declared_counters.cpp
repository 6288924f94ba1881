#include "server/model/declared_counters.hpp"

#include <algorithm>
#include <bit>
#include <functional>
#include <map>
#include <vector>

#include <fmt/format.h>

#include "gatord/protocol/problem.hpp"

namespace gatord::model {
namespace {

std::uint64_t text_hash(std::string_view text) { return std::hash<std::string_view>()(text); }

template <class Record>
std::map<protocol::Uid, std::uint64_t> name_hashes(const std::vector<Record>& records) {
  std::map<protocol::Uid, std::uint64_t> hashes;
  for (const Record& record : records) hashes[record.uid] = text_hash(record.name);
  hashes[0] = 0;
  return hashes;
}

/// gatord knows a counter by the names of its category, its device, its set and itself. Many counters can share one
/// long name, so each is hashed once.
std::vector<std::uint64_t> keys_of(const protocol::DirectoryIndex& directory) {
  auto devices = name_hashes(directory.directory()->devices);
  auto sets = name_hashes(directory.directory()->counter_sets);
  std::map<const protocol::Category*, std::uint64_t> categories;
  for (const protocol::Category& category : directory.directory()->categories)
    categories[&category] = text_hash(category.name);
  std::vector<std::uint64_t> keys;
  keys.reserve(directory.counters().size());
  for (const auto& [category, counter] : directory.counters()) {
    const std::array names{categories[category], devices[counter->device_uid], sets[counter->counter_set_uid],
                           text_hash(counter->name)};
    keys.push_back(text_hash({reinterpret_cast<const char*>(names.data()), sizeof names}));
  }
  return keys;
}

}  // namespace

void DeclaredCounters::declare(const protocol::DirectoryIndex& directory) {
  constexpr std::array property_names{"another class", "another interpolation", "another multiplier",
                                      "another description", "other units"};
  const std::vector<std::uint64_t> keys = keys_of(directory);
  const support::Lock lock(mutex_);
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const protocol::Counter& counter = *directory.counters()[i].counter;
    const Properties properties{
        static_cast<std::uint64_t>(counter.counter_class), static_cast<std::uint64_t>(counter.interpolation),
        std::bit_cast<std::uint64_t>(counter.multiplier), text_hash(counter.description), text_hash(counter.units)};
    const auto found = by_name_.find(keys[i]);
    if (found == by_name_.end()) {
      if (by_name_.size() < most_counters) by_name_.emplace(keys[i], Known{properties});
      continue;
    }
    Known& known = found->second;
    if (known.changed != nullptr || known.properties == properties) continue;
    const auto* const different = std::ranges::mismatch(properties, known.properties).in1;
    known.changed = property_names.at(static_cast<std::size_t>(different - properties.begin()));
    has_removed_ = true;
  }
}

std::optional<std::string> DeclaredCounters::find_removed(const protocol::DirectoryIndex& directory) const {
  const support::Lock lock(mutex_);
  if (!has_removed_) return std::nullopt;
  const std::vector<std::uint64_t> keys = keys_of(directory);
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const auto found = by_name_.find(keys[i]);
    if (found == by_name_.end() || found->second.changed == nullptr) continue;
    return fmt::format("the counter {} was declared again with {}, by this agent or another, so it is removed for good",
                       protocol::excerpt(directory.counters()[i].counter->name), found->second.changed);
  }
  return std::nullopt;
}

void DeclaredCounters::clear() {
  const support::Lock lock(mutex_);
  by_name_.clear();
  has_removed_ = false;
}

}  // namespace gatord::model
