#pragma once

#include <cstdint>
#include <string>

#include "server/model/agent_model.hpp"
#include "support/files/input_file.hpp"

namespace gatord::ingest::profiler {

/// The text around the profiles in a file, such as the log of ExecuteNetwork. Its lines can be of any length.
struct Console {
  /// Moves on to the key "ArmNN" of the next profile. False at the end of the file.
  bool find_profile(support::InputFile& file);

  std::uint64_t line = 1;
  std::string version{};
  model::PreparationTimes times{};
  std::uint64_t line_of_tables = 0;    ///< These two are the first of their kind, or 0.
  std::uint64_t line_of_fragment = 0;  ///< Measurements that are outside of any profile.

  bool ends_in_profile = false;  ///< The file ends before the key "ArmNN" does.

 private:
  void read_log(std::string_view text);
};

}  // namespace gatord::ingest::profiler
