#pragma once

#include <string_view>

/// The files in page/ and those of dygraphs, embedded by scripts/cmake/embed.cmake.
namespace gatord::report::assets {

extern const std::string_view page_html;
extern const std::string_view page_css;
extern const std::string_view page_js;
extern const std::string_view dygraph_min_css;
extern const std::string_view dygraph_min_js;

}  // namespace gatord::report::assets
