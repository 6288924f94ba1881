#include "server/net/roster.hpp"

#include <algorithm>
#include <utility>

#include "server/model/memory.hpp"

namespace gatord::net {

void Roster::add(std::shared_ptr<Session> session) {
  const std::lock_guard lock(mutex_);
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

void Roster::reject(mock::Rejection rejection) {
  const std::lock_guard lock(mutex_);
  departed_.add(std::move(rejection));
}

mock::Snapshot Roster::snapshot(model::AgentModel::Detail detail) const {
  std::vector<std::shared_ptr<Session>> connected;
  std::unique_lock lock(mutex_);
  mock::Snapshot snapshot = departed_.snapshot();
  connected.reserve(sessions_.size());
  for (const auto& [id, session] : sessions_) connected.push_back(session);
  lock.unlock();

  for (const auto& session : connected) snapshot.agents.push_back(session->snapshot(detail));
  std::ranges::sort(snapshot.agents, {}, &mock::Agent::id);
  snapshot.bytes = bytes_;
  snapshot.failed_recordings = failed_recordings_;
  return snapshot;
}

Roster::Counts Roster::counts() const {
  const std::lock_guard lock(mutex_);
  return {sessions_.size(), departed_.count()};
}

std::vector<std::shared_ptr<Session>> Roster::sessions(std::optional<mock::AgentId> id) const {
  std::vector<std::shared_ptr<Session>> found;
  const std::lock_guard lock(mutex_);
  auto [entry, end] = id ? sessions_.equal_range(*id) : std::pair(sessions_.begin(), sessions_.end());
  for (; entry != end; ++entry) found.push_back(entry->second);
  return found;
}

Roster::AgentPointer Roster::departed(std::optional<mock::AgentId> id) const {
  const std::lock_guard lock(mutex_);
  return departed_.find(id);
}

}  // namespace gatord::net
