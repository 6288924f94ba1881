#include "support/files/folder.hpp"

#include <algorithm>
#include <filesystem>

#include <fmt/format.h>

#include "support/error.hpp"
#include "support/files/input_file.hpp"

namespace gatord::support {

std::vector<std::string> files_of(const std::string& path, std::string_view noun,
                                  const std::vector<std::string>& extensions,
                                  const std::function<bool(std::span<const std::uint8_t>)>& wanted) {
  constexpr std::size_t first_bytes = 64;
  if (std::error_code ignored; path == "-" || !std::filesystem::is_directory(path, ignored)) return {path};
  std::vector<std::string> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(path)) {
    // One that is empty or damaged must be reported, not passed over.
    const bool has_name =
        std::ranges::count(extensions, entry.path().extension().string()) > 0 && !entry.is_directory();
    if (has_name || (entry.is_regular_file() && wanted(InputFile(entry.path()).peek(first_bytes))))
      files.push_back(entry.path());
  }
  if (files.empty()) throw Error(fmt::format("the folder {} holds no {}", path, noun));
  std::ranges::sort(files);
  return files;
}

}  // namespace gatord::support
