#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace gatord::loader {

/// Tells which entries of folders are captures and profiles.
///
/// Profiles have no names of their own. A run that has crashed must not go unseen for that, so what it can have left is
/// a run too, for its reader to refuse, if it lies beside a profile with the same extension.
class OtherRuns {
 public:
  bool operator()(const std::string& path);

 private:
  bool is_beside_profile(const std::filesystem::path& path);

  std::map<std::pair<std::string, std::string>, bool> has_profile_;  ///< By folder and extension.
};

}  // namespace gatord::loader
