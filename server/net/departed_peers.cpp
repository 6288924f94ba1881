#include "server/net/departed_peers.hpp"

#include <algorithm>
#include <utility>

#include "server/model/memory.hpp"

namespace gatord::net {
namespace {

constexpr std::size_t longest_name = 64;

/// A stray peer must not push out the reason for a failed verdict.
void make_room(auto& peers, std::size_t most, auto was_agent) {
  if (peers.size() < most) return;
  const auto stray = std::ranges::find(peers, false, was_agent);
  peers.erase(stray != peers.end() ? stray : peers.begin());
}

void count_in(mock::Snapshot& snapshot, mock::Rejection rejection) {
  ++snapshot.rejected;
  if (rejection.was_agent) ++snapshot.agents_lost;
  make_room(snapshot.recent_rejections, DepartedPeers::kept_rejections, &mock::Rejection::was_agent);
  snapshot.recent_rejections.push_back(std::move(rejection));
}

}  // namespace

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

bool DepartedPeers::has_passed(const mock::Agent& agent) const {
  return agent.errors == 0 && std::ranges::all_of(agent.expectations, [&](const mock::Expectation& result) {
           return result.passed || subjects_.excuses(agent, result);
         });
}

void DepartedPeers::count_dropped(const mock::Agent& agent) {
  ++totals_.agents_dropped;
  if (!has_passed(agent)) ++totals_.failed_agents_dropped;
  if (!agent.gatord.accepts) ++totals_.gatord_refusals_dropped;
}

void DepartedPeers::keep_trace(const mock::Agent& agent) {
  if (dropped_.size() == most_dropped) dropped_.pop_front();
  dropped_.push_back(
      {agent.id, agent.metadata.pid, has_passed(agent), agent.metadata.process_name.substr(0, longest_name)});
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
    count_dropped(*oldest.agent);
    keep_trace(*oldest.agent);
    memory_ -= oldest.memory;
    if (const protocol::Directory* directory = oldest.agent->directory.get(); --directory_users_[directory] == 0) {
      directory_users_.erase(directory);
      memory_ -= oldest.directory_memory;
    }
    dropped.push_back(oldest.agent);
  }
  return dropped;
}

void DepartedPeers::add(mock::Rejection rejection, mock::AgentId after, std::uint32_t pid, std::string_view process) {
  count_in(totals_, rejection);
  make_room(rejected_, most_rejected, [](const Rejected& peer) { return peer.rejection.was_agent; });
  rejected_.push_back({std::move(rejection), after, pid, std::string(process.substr(0, longest_name))});
}

void DepartedPeers::mark(mock::AgentId latest) {
  for (Rejected& peer : rejected_) peer.before_mark |= peer.after == latest;
}

void DepartedPeers::take_traces(DepartedPeers& forgotten) {
  for (const Entry& entry : forgotten.entries_) forgotten.keep_trace(*entry.agent);
  dropped_.swap(forgotten.dropped_);
  rejected_.swap(forgotten.rejected_);
  for (Dropped& agent : dropped_) agent.forgotten = true;
  for (Rejected& peer : rejected_) peer.forgotten = true;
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
  const bool is_all = !choice.agent && choice.pids.empty() && !choice.process && choice.since.value_or(0) == 0;
  mock::Snapshot snapshot = is_all ? totals_ : mock::Snapshot();
  for (const Entry& entry : entries_) {
    if (choice.has(entry.id, entry.agent->metadata.pid, entry.agent->metadata.process_name))
      snapshot.agents.push_back(entry.agent);
  }
  if (is_all && !choice.since) return snapshot;
  for (const Dropped& agent : dropped_) {
    // The totals have those that were dropped since the last reset.
    const bool counts = agent.forgotten ? choice.since.has_value() : !is_all;
    if (!counts || !choice.has(agent.id, agent.pid, agent.process)) continue;
    ++snapshot.agents_dropped;
    if (!agent.passed) ++snapshot.failed_agents_dropped;
  }
  if (choice.agent) return snapshot;
  snapshot.rejected = snapshot.agents_lost = 0;
  snapshot.recent_rejections.clear();
  for (const Rejected& peer : rejected_) {
    // It has no id, and takes the place of the next agent unless a mark came between them.
    const mock::AgentId place = peer.before_mark && choice.since == peer.after ? peer.after : peer.after + 1;
    if ((!peer.forgotten || choice.since) && choice.has(place, peer.pid, peer.process))
      count_in(snapshot, peer.rejection);
  }
  return snapshot;
}

}  // namespace gatord::net
