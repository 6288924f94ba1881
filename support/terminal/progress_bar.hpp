#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "support/text/units.hpp"

namespace gatord::support {

/// Shows on standard error how far a long job has got, if that is a terminal. It erases itself.
class ProgressBar {
 public:
  ProgressBar(std::string label, std::optional<std::uint64_t> total, bool wanted = true);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { erase(); }

  void update(std::uint64_t done_bytes);
  /// For a total that is not of bytes.
  void show(std::uint64_t done, std::string line);
  void erase();

 private:
  std::string label_;
  std::uint64_t total_;
  bool enabled_;
  bool drawn_ = false;
  Clock::time_point next_draw_{};
};

}  // namespace gatord::support
