#pragma once

#include <string>

#include "gatord/mock/snapshot.hpp"
#include "server/report/run_facts.hpp"

namespace gatord::report {

/// A test case for each expectation of each agent. Whatever else fails the run is a failed case too, so that the file
/// never looks green when the exit status is not.
std::string junit_xml(const mock::Snapshot& snapshot, const RunFacts& facts = {});

}  // namespace gatord::report
