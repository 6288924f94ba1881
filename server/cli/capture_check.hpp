#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "gatord/mock/snapshot.hpp"
#include "support/error.hpp"

namespace gatord::cli {

/// What fails a run of gatord's command line beside its verdict.
class CaptureCheck {
 public:
  /// `counters` must get samples. The system tells a program's status only to its parent, so without `knows_status`
  /// the streams are searched for signs of a crash.
  CaptureCheck(std::vector<std::string> counters, bool knows_status)
      : unsampled_(std::move(counters)), knows_status_(knows_status) {}

  /// `has_left` is false if the capture ended first.
  void add(const mock::Agent& agent, bool has_left);
  [[nodiscard]] support::Failure failure() const;

 private:
  /// One with Arm NN. It can make a runtime that it never uses.
  struct Process {
    bool has_begun = false;
    bool has_broken_off = false;
  };

  std::vector<std::string> unsampled_;
  bool knows_status_;
  std::map<std::pair<std::string, std::uint32_t>, Process> processes_;  ///< By name and pid.
};

}  // namespace gatord::cli
