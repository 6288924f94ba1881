#include "server/model/counter_identity.hpp"

#include <array>
#include <functional>
#include <map>
#include <set>
#include <unordered_map>

namespace gatord::model {
namespace {

using Entry = protocol::DirectoryIndex::Entry;

template <class Record>
std::string name_or_empty(const Record* record) {
  // Each series repeats these names, which would make one long name cost a lot.
  constexpr std::size_t longest = 256;
  return record != nullptr ? record->name.substr(0, longest) : "";
}

}  // namespace

CounterDescriptions::CounterDescriptions(std::shared_ptr<const protocol::Directory> directory)
    : directory_(std::move(directory)) {
  const std::vector<Entry>& counters = directory_.counters();
  std::unordered_map<std::string_view, std::size_t> first_of_name(counters.size());
  std::map<std::size_t, std::vector<std::size_t>> namesakes;
  for (std::size_t i = 0; i < counters.size(); ++i) {
    if (const auto id = counters[i].counter->annotation_id) uids_by_id_[*id] = counters[i].counter->uid;
    const std::size_t first = first_of_name.try_emplace(counters[i].counter->name, i).first->second;
    if (first != i) namesakes.try_emplace(first, std::vector{first}).first->second.push_back(i);
  }
  if (!namesakes.empty()) qualifiers_.resize(counters.size());
  const std::array<std::function<std::string(const Entry&)>, 4> ways{
      [&](const Entry& entry) { return name_or_empty(directory_.device(entry.counter->device_uid)); },
      [&](const Entry& entry) { return name_or_empty(directory_.counter_set(entry.counter->counter_set_uid)); },
      [](const Entry& entry) { return name_or_empty(entry.category); },
      [&](const Entry& entry) {
        const std::string device = name_or_empty(directory_.device(entry.counter->device_uid));
        if (const auto id = entry.counter->annotation_id) return "id " + std::to_string(*id);
        return device + (device.empty() ? "UID " : ", UID ") + std::to_string(entry.counter->uid);
      }};
  for (const auto& [first, group] : namesakes) {
    for (const auto& way : ways) {
      std::set<std::string> different;
      for (const std::size_t i : group) different.insert(qualifiers_[i] = way(counters[i]));
      if (different.size() == group.size()) break;
    }
  }
}

mock::Series CounterDescriptions::of(protocol::Uid uid) const {
  const Entry* entry = directory_.counter(uid);
  const protocol::Counter& counter = *entry->counter;
  return {.uid = uid,
          .core = static_cast<std::uint32_t>(uid - counter.uid),
          .per_core = counter.cores() > 1,
          .counter_class = counter.counter_class,
          .name = counter.name,
          .category = entry->category->name,
          .units = counter.units,
          .multiplier = counter.multiplier,
          .device = name_or_empty(directory_.device(counter.device_uid)),
          .counter_set = name_or_empty(directory_.counter_set(counter.counter_set_uid)),
          .qualifier =
              qualifiers_.empty() ? "" : qualifiers_[static_cast<std::size_t>(entry - directory_.counters().data())],
          .id = counter.annotation_id.value_or(uid),
          .divisor = counter.divisor,
          .interpolation = counter.interpolation};
}

mock::Series CounterDescriptions::of(CounterId counter) const {
  mock::Series series = of(uids_by_id_.at(counter.id));
  series.core = counter.core;
  series.per_core |= counter.core > 0;
  return series;
}

}  // namespace gatord::model
