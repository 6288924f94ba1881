#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/conform/case.hpp"
#include "server/conform/link.hpp"
#include "support/error.hpp"
#include "support/text/json_writer.hpp"

namespace gatord::conform {

enum class Outcome : std::uint8_t { passed, failed, skipped };

struct Result {
  const Case* tried;
  Outcome outcome = Outcome::passed;
  std::string expected;
  std::string seen;  ///< Also the reason for a skip.
  std::vector<std::string> packets;
  Duration took{};
};

struct SuiteOptions {
  Duration timeout = std::chrono::seconds(4);  ///< For each answer.
  bool strict = false;
  std::optional<std::uint64_t> job;  ///< The object id of a job that the agent keeps running.
  /// If set, gives the sink for the bytes of each connection, which is named after its first case.
  std::function<support::Sink(std::string_view)> record;
  /// Hears of each case once its result is final.
  std::function<void(const Result&)> on_result;
};

struct SuiteResult {
  std::vector<Result> results;
  support::Failure failure;  ///< Why the suite proves nothing, though no case may have failed.
  bool strict = false;

  /// Whether that result fails the suite.
  [[nodiscard]] bool is_fatal(const Result& result) const {
    return result.outcome == Outcome::failed && (strict || result.tried->level == Level::must);
  }
  [[nodiscard]] bool passed() const;
};

/// Runs those cases. After each failure the program is started again, so that it costs the other cases nothing.
/// The suite ends early if no agent comes, or if the program ends by itself. `on_result` hears no more after that.
SuiteResult run_suite(const std::vector<const Case*>& cases, Link& link, const SuiteOptions& options);

}  // namespace gatord::conform
