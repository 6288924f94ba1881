#include "gatord/protocol/directory_index.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace gatord::protocol {
namespace {

template <class Record>
std::vector<const Record*> by_uid(const std::vector<Record>& records) {
  std::vector<const Record*> index;
  index.reserve(records.size());
  for (const Record& record : records) index.push_back(&record);
  std::ranges::sort(index, {}, &Record::uid);
  return index;
}

template <class Record>
const Record* find_record(const std::vector<const Record*>& index, Uid uid) {
  const auto found = std::ranges::lower_bound(index, uid, {}, &Record::uid);
  return uid != 0 && found != index.end() && (*found)->uid == uid ? *found : nullptr;
}

}  // namespace

Directory sorted(Directory directory) {
  std::ranges::sort(directory.devices, {}, &Device::uid);
  std::ranges::sort(directory.counter_sets, {}, &CounterSet::uid);
  for (Category& category : directory.categories) std::ranges::sort(category.counters, {}, &Counter::uid);
  std::ranges::sort(directory.categories, {}, [](const Category& category) {
    return std::pair(category.counters.empty() ? uid_space : category.counters.front().uid,
                     std::string_view(category.name));
  });
  return directory;
}

DirectoryIndex::DirectoryIndex(std::shared_ptr<const Directory> directory)
    : directory_(std::move(directory)), devices_(by_uid(directory_->devices)), sets_(by_uid(directory_->counter_sets)) {
  for (const Category& category : directory_->categories) {
    for (const Counter& counter : category.counters) counters_.push_back({&category, &counter});
  }
  std::ranges::sort(counters_, {}, [](const Entry& entry) { return entry.counter->uid; });
}

const DirectoryIndex::Entry* DirectoryIndex::counter(Uid uid) const {
  const auto found =
      std::ranges::lower_bound(counters_, uid, {}, [](const Entry& entry) { return entry.counter->max_uid; });
  return found != counters_.end() && found->counter->uid <= uid ? &*found : nullptr;
}

const Device* DirectoryIndex::device(Uid uid) const { return find_record(devices_, uid); }

const CounterSet* DirectoryIndex::counter_set(Uid uid) const { return find_record(sets_, uid); }

std::vector<Uid> DirectoryIndex::all_uids() const {
  std::vector<Uid> uids;
  for (const Entry& entry : counters_) {
    for (std::uint32_t uid = entry.counter->uid; uid <= entry.counter->max_uid; ++uid)
      uids.push_back(static_cast<Uid>(uid));
  }
  return uids;
}

DirectoryIndex::Admission DirectoryIndex::admit(std::vector<Uid> wanted) const {
  std::ranges::sort(wanted);
  wanted.erase(std::unique(wanted.begin(), wanted.end()), wanted.end());

  Admission admission;
  std::map<const CounterSet*, std::size_t> wanted_of;
  const Entry* previous = nullptr;
  for (const Uid uid : wanted) {
    const Entry* entry = counter(uid);
    if (entry == nullptr) continue;
    const CounterSet* set = counter_set(entry->counter->counter_set_uid);
    if (entry != previous) ++wanted_of[set];
    previous = entry;
    if (set != nullptr && set->count != 0 && wanted_of[set] > set->count) {
      admission.full_set = set;
      admission.wanted_of_full_set = wanted_of[set];
    } else {
      admission.uids.push_back(uid);
    }
  }
  return admission;
}

}  // namespace gatord::protocol
