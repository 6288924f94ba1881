#pragma once

#include <memory>
#include <string>
#include <vector>

#include "gatord/mock/snapshot.hpp"

namespace gatord::compare {

/// A command file that holds for each of these runs, of which there is at least one.
std::string learn(const std::vector<std::shared_ptr<const mock::Agent>>& runs, bool with_times);

}  // namespace gatord::compare
