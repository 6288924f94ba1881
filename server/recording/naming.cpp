#include "server/recording/naming.hpp"

#include <fnmatch.h>

#include <array>
#include <ctime>

#include <fmt/format.h>

namespace gatord::recording {
namespace {

std::string file_name_part(std::string_view text) {
  std::string part(text.substr(0, 32));
  for (char& c : part) {
    if ((c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '0' || c > '9') && c != '-') c = '_';
  }
  return part;
}

std::string utc_now() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%Y%m%dT%H%M%SZ", ::gmtime_r(&now, &parts))};
}

}  // namespace

std::string new_name(std::uint64_t agent, std::string_view process, std::uint32_t pid) {
  return fmt::format("{}-agent{:04}-{}-{}", utc_now(), agent, file_name_part(process), pid);
}

bool has_own_naming(const std::string& name) {
  const char* pattern =
      "[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]T[0-9][0-9][0-9][0-9][0-9][0-9]Z-agent+([0-9])-*([A-Za-z0-9_-])-+([0-9])"
      "?(_+([0-9])).@(pipe|annotations)";
  return ::fnmatch(pattern, name.c_str(), FNM_EXTMATCH) == 0;
}

std::string time_in_name(const std::string& name) {
  if (!has_own_naming(name)) return {};
  return fmt::format("{}-{}-{}:{}:{}.000Z", name.substr(0, 4), name.substr(4, 2), name.substr(6, 5), name.substr(11, 2),
                     name.substr(13, 2));
}

std::string process_in_name(const std::string& name) {
  if (!has_own_naming(name)) return {};
  const std::size_t start = name.find('-', name.find('-') + 1) + 1;
  return name.substr(start, name.rfind('-') - start);
}

}  // namespace gatord::recording
