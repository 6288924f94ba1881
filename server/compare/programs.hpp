#pragma once

// Which runs are compared with which.

#include <string>
#include <vector>

#include "server/compare/samples.hpp"

namespace gatord::compare {

/// The runs of one group, process name and protocol. One side is empty if it was gained or lost.
struct Program {
  std::string name;
  Runs base{};
  Runs fresh{};
  bool is_alone = false;  ///< Nothing needs its name.
};

/// A program may be renamed, if no other of its group and protocol is.
std::vector<Program> match_programs(const Runs& base, const Runs& fresh);

}  // namespace gatord::compare
