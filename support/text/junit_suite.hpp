#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "support/text/units.hpp"

namespace gatord::support {

/// One suite of JUnit XML. Its texts may hold any bytes.
class JunitSuite {
 public:
  /// The case passed if `failure` is empty. `details` may have several lines.
  void add(std::string_view group, std::string_view name, std::string_view failure, std::string_view details = {},
           Duration took = {});
  void add_skipped(std::string_view group, std::string_view name, std::string_view reason);
  /// A line of the suite's output.
  void remark(std::string_view line);

  [[nodiscard]] std::string xml() const;

 private:
  void add_case(std::string_view group, std::string_view name, Duration took, const std::string& content);

  std::string cases_;
  std::string output_;
  std::size_t tests_ = 0;
  std::size_t failures_ = 0;
  std::size_t skipped_ = 0;
  Duration took_{};
};

}  // namespace gatord::support
