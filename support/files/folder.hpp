#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gatord::support {

/// For a folder: the files at any depth under it that have one of the `extensions`, or whose first bytes are `wanted`,
/// in the order of their paths. Throws, naming the `noun`, if there is none. For anything else: the path itself.
std::vector<std::string> files_of(const std::string& path, std::string_view noun,
                                  const std::vector<std::string>& extensions,
                                  const std::function<bool(std::span<const std::uint8_t>)>& wanted);

}  // namespace gatord::support
