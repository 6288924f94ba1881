#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gatord/mock/snapshot.hpp"
#include "server/model/preload_figures.hpp"

namespace gatord::model {

/// What `run` adds to a verdict. None of it has a part in the verdict.
struct Remarks {
  std::vector<std::string> advice{};  ///< Likely causes, and their cures.
  std::optional<PreloadFigures> preload{};
};

/// What every report says of an agent beside its figures, a line each. None of it has a part in the verdict either.
std::vector<std::string> remarks_on(const mock::Agent& agent);

/// The line of those that says how much real work ran on CpuRef. Nothing if none did.
std::optional<std::string> reference_backend_remark(const mock::Timeline& timeline);

}  // namespace gatord::model
