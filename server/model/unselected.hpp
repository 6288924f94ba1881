#pragma once

#include <string>
#include <vector>

#include "gatord/mock/snapshot.hpp"
#include "server/model/counter_identity.hpp"

namespace gatord::model {

/// A counter that has no samples because others have taken all the places of its set.
struct Unselected {
  mock::Series names;
  std::string reason;
};

/// By rising UID.
std::vector<Unselected> beyond_set_limits(const mock::Agent& agent);
/// For a caller that has described the agent's directory already.
std::vector<Unselected> beyond_set_limits(const mock::Agent& agent, const CounterDescriptions& descriptions);

}  // namespace gatord::model
