# Nearly every library includes these, so they are compiled once for all.

file(CONFIGURE OUTPUT common_headers.cpp CONTENT "")
add_library(gatord_common_headers OBJECT ${PROJECT_BINARY_DIR}/common_headers.cpp)
target_link_libraries(gatord_common_headers PRIVATE fmt::fmt Threads::Threads)
target_precompile_headers(gatord_common_headers PRIVATE
  <algorithm> <array> <atomic> <chrono> <deque> <filesystem> <functional> <map> <memory> <optional> <set> <span>
  <string> <thread> <variant> <vector> <fmt/format.h> <fmt/ranges.h>)
