#pragma once

// What `compare`, `diff` and `export --format benchmark` have in common.

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "server/compare/gate/gate.hpp"
#include "server/loader/reading.hpp"
#include "support/files/output_file.hpp"
#include "support/options/command_line.hpp"

namespace gatord::cli {

struct GateSettings {
  std::array<std::string, 2> sides;  ///< The old and the new command, or path.
  compare::GateOptions gate;
  bool json = false;
  std::string junit;
  std::string markdown;
  std::string html;
  std::vector<std::string> allow;
  mock::Limits limits;
};

/// Takes "10" and "10%".
double percent_option(std::string_view text);

/// Those that only a gate has, other than its threshold.
std::vector<support::Option> gate_options(GateSettings& settings);

/// Adds `more` to `options`. Each use of one of them is also noted in `given`, as "--name=value".
void add_noted(std::vector<support::Option>& options, std::vector<support::Option> more,
               std::vector<std::string>& given);

/// Without `keeps_samples`, it reads only the agents.
std::vector<compare::Run> read_runs(loader::Reading reading, const GateSettings& settings, bool keeps_samples = true);

template <class Container>
compare::Runs pointers_to(const Container& runs) {
  compare::Runs pointers;
  for (const compare::Run& run : runs) pointers.push_back(&run);
  return pointers;
}

/// Opens the files at once, so that no long measurement is lost to a wrong path.
class GateOutputs {
 public:
  explicit GateOutputs(const GateSettings& settings);
  /// Gives the exit status.
  int write(const compare::GateResult& result);

 private:
  const GateSettings& settings_;
  std::optional<support::OutputFile> junit_;
  std::optional<support::OutputFile> markdown_;
  std::optional<support::OutputFile> html_;
};

}  // namespace gatord::cli
