#include "server/model/unselected.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "support/text/text.hpp"

namespace gatord::model {

std::vector<Unselected> beyond_set_limits(const mock::Agent& agent) {
  if (agent.directory->counter_sets.empty()) return {};
  return beyond_set_limits(agent, CounterDescriptions(agent.directory));
}

std::vector<Unselected> beyond_set_limits(const mock::Agent& agent, const CounterDescriptions& descriptions) {
  if (agent.directory->counter_sets.empty() || agent.speaks != mock::Protocol::pipe) return {};
  const protocol::DirectoryIndex& directory = descriptions.directory();
  std::map<protocol::Uid, std::set<const protocol::Counter*>> active_in_set;
  const auto add_active = [&](protocol::Uid uid) {
    if (const auto* entry = directory.counter(uid))
      active_in_set[entry->counter->counter_set_uid].insert(entry->counter);
  };
  for (const mock::Series& series : agent.series) {
    if (!series.replaced) add_active(series.uid);
  }
  if (agent.selection && !agent.selection->stops()) std::ranges::for_each(agent.selection->uids, add_active);

  std::vector<Unselected> unselected;
  for (const auto& [category, counter] : directory.counters()) {
    const protocol::CounterSet* set = directory.counter_set(counter->counter_set_uid);
    if (set == nullptr || set->count == 0) continue;
    const std::set<const protocol::Counter*>& active = active_in_set[set->uid];
    if (active.size() < set->count || active.contains(counter)) continue;
    unselected.push_back({descriptions.of(counter->uid),
                          fmt::format("the counter set {} has a limit of {} at once", protocol::excerpt(set->name),
                                      support::counted(set->count, "counter"))});
  }
  return unselected;
}

}  // namespace gatord::model
