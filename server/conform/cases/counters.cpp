#include "server/conform/case.hpp"
#include "server/conform/steps.hpp"

namespace gatord::conform {
namespace {

void sends_changes(Probe& probe) {
  const Echo echo = start_captures(probe, usual_period_us, delta_uids(probe));
  // The first sample can have a backlog.
  await_captures(probe, echo, echo.selection.uids.front(), 1);
  refuse_running_totals(probe, [](const protocol::CaptureView& capture) { return !capture.is_part(); });
}

}  // namespace

std::vector<Case> counter_cases() {
  return {{"counters.deltas", Level::should, "A delta counter's samples are changes, and not running totals.",
           sends_changes, needs_captures}};
}

}  // namespace gatord::conform
