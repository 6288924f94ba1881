#pragma once

#include <map>
#include <string_view>

namespace gatord::report {

/// The files in page/ and those of dygraphs, by their names. scripts/cmake/embed.cmake defines it.
const std::map<std::string_view, std::string_view>& page_assets();

}  // namespace gatord::report
