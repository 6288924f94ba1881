#include "server/net/roster.hpp"

#include <algorithm>
#include <utility>

#include "server/model/memory.hpp"

namespace gatord::net {

void Roster::add(std::shared_ptr<Session> session) {
  const std::lock_guard lock(mutex_);
  latest_ = session->id();
  sessions_.emplace_hint(sessions_.end(), session->id(), std::move(session));
}

void Roster::depart(const AgentPointer& agent) {
  DepartedPeers::Entry entry{agent->id, agent, model::memory_of(*agent), model::memory_of(*agent->directory)};
  // Freeing them takes a while, so it happens after the lock is released.
  std::vector<AgentPointer> dropped;
  const std::lock_guard lock(mutex_);
  sessions_.erase(agent->id);
  dropped = departed_.add(std::move(entry));
}

void Roster::replace(AgentPointer agent) {
  const std::lock_guard lock(mutex_);
  departed_.replace(std::move(agent));
}

void Roster::reject(mock::Rejection rejection, std::uint32_t pid, std::string_view process) {
  const std::lock_guard lock(mutex_);
  departed_.add(std::move(rejection), latest_, pid, process);
}

mock::AgentId Roster::mark() {
  const std::lock_guard lock(mutex_);
  departed_.mark(latest_);
  return latest_;
}

std::uint64_t Roster::reset() {
  DepartedPeers forgotten(limits_.keep_agents, limits_.keep_memory);
  const std::lock_guard lock(mutex_);
  std::swap(forgotten, departed_);
  departed_.take_traces(forgotten);
  return forgotten.count();
}

mock::Snapshot Roster::snapshot(model::AgentModel::Detail detail, const mock::Choice& choice) const {
  std::unique_lock lock(mutex_);
  mock::Snapshot snapshot = departed_.snapshot(choice);
  const std::vector<std::shared_ptr<Session>> connected = sessions_while_locked(choice);
  // Other jobs' agents must not decide the verdict of a choice.
  script::SubjectsSeen seen = snapshot.agents_dropped > 0 ? departed_.subjects() : script::SubjectsSeen();
  lock.unlock();

  for (const auto& session : connected) snapshot.agents.push_back(session->snapshot(detail));
  std::ranges::sort(snapshot.agents, {}, &mock::Agent::id);
  script::settle_protocols(snapshot, std::move(seen));
  snapshot.bytes = bytes_;
  snapshot.failed_recordings = failed_recordings_;
  return snapshot;
}

Roster::Counts Roster::counts() const {
  const std::lock_guard lock(mutex_);
  return {sessions_.size(), departed_.count()};
}

std::vector<std::shared_ptr<Session>> Roster::sessions(const mock::Choice& choice) const {
  const std::lock_guard lock(mutex_);
  return sessions_while_locked(choice);
}

std::vector<std::shared_ptr<Session>> Roster::sessions_while_locked(const mock::Choice& choice) const {
  std::vector<std::shared_ptr<Session>> found;
  auto [entry, end] = choice.agent ? sessions_.equal_range(*choice.agent)
                                   : std::pair(sessions_.upper_bound(choice.since.value_or(0)), sessions_.end());
  for (; entry != end; ++entry) {
    if (entry->second->is_in(choice)) found.push_back(entry->second);
  }
  return found;
}

Roster::AgentPointer Roster::last_departed(mock::Protocol speaks) const {
  const std::lock_guard lock(mutex_);
  return departed_.protocols().contains(speaks) ? departed_.last_of(speaks) : nullptr;
}

std::set<mock::Protocol> Roster::protocols() const {
  const std::lock_guard lock(mutex_);
  return departed_.protocols();
}

Roster::AgentPointer Roster::departed(std::optional<mock::AgentId> id) const {
  const std::lock_guard lock(mutex_);
  return departed_.find(id);
}

}  // namespace gatord::net
