#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

#include "support/error.hpp"

namespace gatord::testing_support {

/// A folder of this test's own, which goes with it.
class Scratch {
 public:
  Scratch() {
    if (::mkdtemp(path_.data()) == nullptr) support::fail_in_system("cannot make " + path_);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { std::filesystem::remove_all(path_); }

  [[nodiscard]] const std::string& path() const { return path_; }

  /// Gives the file's path.
  std::string write(const std::string& name, std::string_view content) {
    std::ofstream(path_ + '/' + name) << content;
    return path_ + '/' + name;
  }

 private:
  std::string path_ = std::filesystem::temp_directory_path() / "gatord-test-XXXXXX";
};

}  // namespace gatord::testing_support
