#pragma once

// How two programs can be measured with the least noise, and without a blind spot.

#include <string>
#include <string_view>

#include "server/compare/samples.hpp"

namespace gatord::compare {

struct Method {
  bool sets_clock = false;
  bool is_at_once = false;
  std::string reason{};  ///< Why they take turns.

  [[nodiscard]] std::string name() const;
  [[nodiscard]] std::string clock() const;
};

/// From a run of each program, and the lines that the clock library wrote in them.
Method choose_method(const Runs& runs, std::string_view habits);

}  // namespace gatord::compare
