#include "server/preloading/environment.hpp"

#include <algorithm>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "support/error.hpp"
#include "support/text/text.hpp"

namespace gatord::preloading {

std::string path_for_others(const support::Descriptor& descriptor) {
  // In a pid namespace, /proc can know us by another number than getpid does.
  return fmt::format("/proc/{}/fd/{}", std::filesystem::read_symlink("/proc/self").string(), descriptor.get());
}

bool fits_in_list(const std::filesystem::path& library) {
  return library.string().find_first_of(" :") == std::string::npos;
}

std::string libraries_other_than(const std::filesystem::path& library) {
  std::string list = support::environment("LD_PRELOAD");
  std::ranges::replace(list, ' ', ':');
  std::vector<std::string_view> others = support::split(list, ':');
  std::erase_if(others, [&](std::string_view entry) {
    return entry.empty() || std::filesystem::path(entry).filename() == library.filename();
  });
  return fmt::format("{}", fmt::join(others, ":"));
}

Variables variables_to_load(const std::filesystem::path& library) {
  if (!fits_in_list(library)) throw support::Error("LD_PRELOAD cannot hold the path " + library.string());
  std::string libraries = libraries_other_than(library);
  libraries.append(libraries.empty() ? "" : ":").append(library);

  // AddressSanitizer refuses to start behind any preloaded library, though ours replace no allocator.
  std::string sanitizer_options = "verify_asan_link_order=0";
  if (const std::string own = support::environment("ASAN_OPTIONS"); !own.empty()) sanitizer_options += ':' + own;
  return {{"LD_PRELOAD", libraries}, {"ASAN_OPTIONS", sanitizer_options}};
}

}  // namespace gatord::preloading
