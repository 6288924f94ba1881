#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

#include "support/error.hpp"

namespace gatord::support {

/// A new folder, by default among the temporary files, which only this user can enter. It goes with all that is in it.
class ScratchFolder {
 public:
  explicit ScratchFolder(const std::filesystem::path& prefix = std::filesystem::temp_directory_path() / "gatord-") {
    std::string name = std::filesystem::absolute(prefix).string() + "XXXXXX";
    if (::mkdtemp(name.data()) == nullptr) fail_in_system("cannot make " + name);
    path_ = name;
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace gatord::support
