#pragma once

#include <string>
#include <string_view>

#include "server/compare/gate/gate.hpp"

namespace gatord::compare {

/// The JSON that the page of a comparison shows. `base` and `fresh` are the commands or paths that were compared.
std::string gate_page_data(const GateResult& result, std::string_view base, std::string_view fresh);

}  // namespace gatord::compare
