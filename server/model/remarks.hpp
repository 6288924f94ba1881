#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/model/preload_figures.hpp"

namespace gatord::model {

/// What `run` adds to a verdict. None of it has a part in the verdict.
struct Remarks {
  std::vector<std::string> advice{};  ///< Likely causes, and their cures.
  std::optional<PreloadFigures> preload{};
};

}  // namespace gatord::model
