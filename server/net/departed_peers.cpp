#include "server/net/departed_peers.hpp"

#include <algorithm>
#include <utility>

#include "server/model/memory.hpp"

namespace gatord::net {

void DepartedPeers::drop_history(Entry& entry) {
  const auto has_history = [](const mock::Series& series) {
    return !series.history.empty() || (series.signed_values && !series.signed_values->history.empty());
  };
  if (std::ranges::none_of(entry.agent->series, has_history)) return;
  mock::Agent lean = *entry.agent;
  for (mock::Series& series : lean.series) {
    series.history = std::vector<mock::HistoryPoint>();
    if (series.signed_values) series.signed_values->history = std::vector<mock::SignedValues::Point>();
  }
  memory_ -= std::exchange(entry.memory, model::memory_of(lean));
  memory_ += entry.memory;
  entry.agent = std::make_shared<const mock::Agent>(std::move(lean));
}

void DepartedPeers::note_dropped(const mock::Agent& agent) {
  constexpr std::size_t longest_name = 64;
  ++totals_.agents_dropped;
  const bool passed =
      agent.errors == 0 && std::ranges::all_of(agent.expectations, [&](const mock::Expectation& result) {
        return result.passed || subjects_.excuses(agent, result);
      });
  if (!passed) ++totals_.failed_agents_dropped;
  if (!agent.gatord.accepts) ++totals_.gatord_refusals_dropped;
  if (dropped_.size() == most_dropped) dropped_.pop_front();
  dropped_.push_back({agent.id, agent.metadata.pid, passed, agent.metadata.process_name.substr(0, longest_name)});
}

std::vector<std::shared_ptr<const mock::Agent>> DepartedPeers::add(Entry entry) {
  memory_ += entry.memory + (directory_users_[entry.agent->directory.get()]++ == 0 ? entry.directory_memory : 0);
  protocols_.insert(entry.agent->speaks);
  subjects_.add(*entry.agent);
  entries_.push_back(std::move(entry));
  if (entries_.size() > agents_with_history) drop_history(entries_[entries_.size() - 1 - agents_with_history]);

  std::vector<std::shared_ptr<const mock::Agent>> dropped;
  for (; entries_.size() > most_agents_ || (memory_ > most_memory_ && entries_.size() > 1); entries_.pop_front()) {
    const Entry& oldest = entries_.front();
    note_dropped(*oldest.agent);
    memory_ -= oldest.memory;
    if (const protocol::Directory* directory = oldest.agent->directory.get(); --directory_users_[directory] == 0) {
      directory_users_.erase(directory);
      memory_ -= oldest.directory_memory;
    }
    dropped.push_back(oldest.agent);
  }
  return dropped;
}

void DepartedPeers::add(mock::Rejection rejection) {
  ++totals_.rejected;
  if (rejection.was_agent) ++totals_.agents_lost;
  std::vector<mock::Rejection>& recent = totals_.recent_rejections;
  if (recent.size() == kept_rejections) {
    // A stray peer must not push out the reason for a failed verdict.
    const auto stray = std::ranges::find(recent, false, &mock::Rejection::was_agent);
    recent.erase(stray != recent.end() ? stray : recent.begin());
  }
  recent.push_back(std::move(rejection));
}

void DepartedPeers::replace(std::shared_ptr<const mock::Agent> agent) {
  if (const auto entry = std::ranges::find(entries_, agent->id, &Entry::id); entry != entries_.end())
    entry->agent = std::move(agent);
}

std::shared_ptr<const mock::Agent> DepartedPeers::find(std::optional<mock::AgentId> id) const {
  const auto found = std::find_if(entries_.rbegin(), entries_.rend(),
                                  [id](const Entry& entry) { return id.value_or(entry.id) == entry.id; });
  return found == entries_.rend() ? nullptr : found->agent;
}

std::shared_ptr<const mock::Agent> DepartedPeers::last_of(mock::Protocol speaks) const {
  const auto found = std::find_if(entries_.rbegin(), entries_.rend(),
                                  [speaks](const Entry& entry) { return entry.agent->speaks == speaks; });
  return found == entries_.rend() ? nullptr : found->agent;
}

mock::Snapshot DepartedPeers::snapshot(const mock::Choice& choice) const {
  const bool is_any_process = !choice.agent && choice.pids.empty() && !choice.process;
  const bool is_all = is_any_process && choice.since.value_or(0) == 0;
  mock::Snapshot snapshot = is_all ? totals_ : mock::Snapshot();
  for (const Entry& entry : entries_) {
    if (choice.has(entry.id, entry.agent->metadata.pid, entry.agent->metadata.process_name))
      snapshot.agents.push_back(entry.agent);
  }
  if (is_all) return snapshot;
  for (const Dropped& agent : dropped_) {
    if (!choice.has(agent.id, agent.pid, agent.process)) continue;
    ++snapshot.agents_dropped;
    if (!agent.passed) ++snapshot.failed_agents_dropped;
  }
  // A peer without metadata has no id and no process. It is chosen only if it surely came after the mark.
  for (const mock::Rejection& rejection : totals_.recent_rejections) {
    if (!is_any_process || rejection.after <= choice.since) continue;
    ++snapshot.rejected;
    if (rejection.was_agent) ++snapshot.agents_lost;
    snapshot.recent_rejections.push_back(rejection);
  }
  return snapshot;
}

}  // namespace gatord::net
