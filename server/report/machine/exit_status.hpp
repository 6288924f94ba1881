#pragma once

#include "gatord/mock/snapshot.hpp"

namespace gatord::report {

/// What is still pending is no pass.
inline int exit_status(const mock::Verdict& verdict) { return verdict.passed() ? 0 : 1; }

}  // namespace gatord::report
