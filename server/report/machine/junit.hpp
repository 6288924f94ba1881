#pragma once

#include "gatord/mock/snapshot.hpp"

namespace gatord::report {

/// A test case for each expectation of each agent. Whatever else fails the run is a failed case too, so that the file
/// never looks green when the exit status is not. `other_failure` is a reason that the snapshot does not know of.
std::string junit_xml(const mock::Snapshot& snapshot, std::string_view other_failure = {});

}  // namespace gatord::report
