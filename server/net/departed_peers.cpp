#include "server/net/departed_peers.hpp"

#include <algorithm>
#include <utility>

namespace gatord::net {
namespace {

void drop_history(std::shared_ptr<const mock::Agent>& agent) {
  if (std::ranges::all_of(agent->series, [](const mock::Series& series) { return series.history.empty(); })) return;
  mock::Agent lean = *agent;
  for (mock::Series& series : lean.series) series.history = std::vector<mock::HistoryPoint>();
  agent = std::make_shared<const mock::Agent>(std::move(lean));
}

}  // namespace

void DepartedPeers::add(std::shared_ptr<const mock::Agent> agent) {
  // An application that runs again and again sends the same directory each time.
  if (last_ && *last_->directory == *agent->directory) {
    mock::Agent sharing = *agent;
    sharing.directory = last_->directory;
    agent = std::make_shared<const mock::Agent>(std::move(sharing));
  }
  last_ = agent;
  agents_.push_back(std::move(agent));
  if (agents_.size() > agents_with_history) drop_history(agents_[agents_.size() - 1 - agents_with_history]);
  if (agents_.size() <= kept_agents_) return;
  ++totals_.agents_dropped;
  if (!agents_.front()->passed()) ++totals_.failed_agents_dropped;
  agents_.pop_front();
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

std::shared_ptr<const mock::Agent> DepartedPeers::find(mock::AgentId id) const {
  const auto found = std::ranges::find(agents_, id, &mock::Agent::id);
  return found == agents_.end() ? nullptr : *found;
}

mock::Snapshot DepartedPeers::snapshot() const {
  mock::Snapshot snapshot = totals_;
  snapshot.agents.assign(agents_.begin(), agents_.end());
  return snapshot;
}

}  // namespace gatord::net
