#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "gatord/mock/snapshot.hpp"

namespace gatord::compare {

struct Learnt {
  std::string text;
  std::size_t checks_left_out = 0;  ///< The text has a comment on each.
};

/// A command file that holds for each of these runs, of which there is at least one. Each has passed its verdict.
/// Several kinds of agent get a section each.
Learnt learn(const std::vector<std::shared_ptr<const mock::Agent>>& runs, bool with_times);

}  // namespace gatord::compare
