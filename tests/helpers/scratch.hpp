#pragma once

#include <fstream>
#include <string>
#include <string_view>

#include "support/files/scratch_folder.hpp"

namespace gatord::testing_support {

/// A folder of this test's own, which goes with it.
class Scratch {
 public:
  [[nodiscard]] const std::string& path() const { return path_; }

  /// Gives the file's path.
  std::string write(const std::string& name, std::string_view content) {
    std::ofstream(path_ + '/' + name) << content;
    return path_ + '/' + name;
  }

 private:
  support::ScratchFolder folder_;
  std::string path_ = folder_.path();
};

}  // namespace gatord::testing_support
