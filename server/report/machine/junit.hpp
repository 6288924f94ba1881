#pragma once

#include <string>

#include "gatord/mock/snapshot.hpp"

namespace gatord::report {

/// A test case for each expectation of each agent. Every other reason of the verdict is a failed case too, so that the
/// file never looks green when the exit status is not.
std::string junit_xml(const mock::Snapshot& snapshot);

}  // namespace gatord::report
