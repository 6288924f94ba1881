#pragma once

#include <cstdint>
#include <map>

#include "gatord/mock/snapshot.hpp"
#include "server/model/agent_model.hpp"
#include "support/text/units.hpp"

namespace gatord::live {

/// Asks the system for the names of a local agent's threads. A thread often names itself after it has begun to send,
/// so it is asked again while it does.
class ThreadNamer {
 public:
  /// For after the model has been given bytes.
  void update(const model::AgentModel& model, support::Clock::time_point now);

  [[nodiscard]] const mock::ThreadNames& names() const { return names_; }

 private:
  void ask(std::uint32_t process, std::uint64_t thread, support::Clock::time_point now);

  mock::ThreadNames names_;
  std::map<std::uint64_t, support::Clock::time_point> asked_at_;
};

}  // namespace gatord::live
