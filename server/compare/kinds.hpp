#pragma once

#include <memory>
#include <string>
#include <vector>

#include "gatord/mock/snapshot.hpp"

namespace gatord::compare {

using Agents = std::vector<std::shared_ptr<const mock::Agent>>;

/// Agents that one AGENT line can name.
struct AgentKind {
  std::string name;
  Agents own;      ///< Those of one process name, SDK and protocol.
  Agents matches;  ///< All that the name means. These are more if no name tells this kind from another.
};

/// In the order of their first agents.
std::vector<AgentKind> kinds_of(const Agents& agents);

}  // namespace gatord::compare
