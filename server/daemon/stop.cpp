#include "server/daemon/stop.hpp"

#include <algorithm>

namespace gatord::daemon {

bool Stop::request(std::optional<support::Duration> wait, Time now) {
  const support::Lock lock(mutex_);
  const Time deadline = now + wait.value_or(usual_wait);
  const bool is_nearer = !deadline_ || deadline < *deadline_ || (waits_for_all_ && !wait);
  deadline_ = std::min(deadline, deadline_.value_or(deadline));
  if (!wait) waits_for_all_ = false;
  return is_nearer;
}

bool Stop::is_requested() const {
  const support::Lock lock(mutex_);
  return deadline_.has_value();
}

Stop::Time Stop::deadline() const {
  const support::Lock lock(mutex_);
  return deadline_.value_or(Time::max());
}

bool Stop::is_due(Peers peers, Time now) const {
  const support::Lock lock(mutex_);
  if (!deadline_) return false;
  const bool waits = waits_for_all_ ? peers.any : peers.of_armnn > 0 || peers.has_run;
  return !waits || now >= *deadline_;
}

}  // namespace gatord::daemon
