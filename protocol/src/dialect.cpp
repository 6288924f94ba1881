#include "gatord/protocol/dialect.hpp"

#include <array>
#include <charconv>
#include <cstddef>

namespace gatord::protocol {

std::string_view name_of(Dialect dialect) {
  constexpr std::array<std::string_view, 5> names{"19.11", "20.02", "20.05-early", "20.05", "20.08"};
  return names.at(static_cast<std::size_t>(dialect));
}

std::optional<Release> find_release(std::string_view name) {
  if (name == "19.11") return Release{Dialect::v19_11, "Armnn 19.11"};
  if (name == "20.02") return Release{Dialect::v20_02, "Armnn 20.02"};
  if (name == "20.05-early") return Release{Dialect::v20_05_early, "Armnn 21.0"};
  if (name == "20.05") return Release{Dialect::v20_05, "Armnn 21.0"};
  if (name == "20.08") return Release{Dialect::current, "Armnn 22.0"};
  if (name == "21.08") return Release{Dialect::current, "Armnn 26.0"};
  return std::nullopt;
}

std::string release_of(std::string_view software_version) {
  constexpr std::string_view prefix = "Armnn ";
  if (!software_version.starts_with(prefix)) return {};
  const std::string_view number = software_version.substr(prefix.size());
  const std::size_t dot = number.find('.');
  if (dot != 2 || number.size() > 5 || number.find_first_not_of("0123456789.") != std::string_view::npos) return {};
  // Two digits after the dot make a release number, one an ABI number.
  if (number.size() == 5) return std::string(number);

  constexpr unsigned first_abi = 21;
  constexpr std::array<std::string_view, 6> releases{"20.05", "20.08", "20.11", "21.02", "21.05", "21.08"};
  unsigned abi = 0;
  std::from_chars(number.data(), number.data() + dot, abi);
  if (abi < first_abi) return {};
  if (abi - first_abi < releases.size()) return std::string(releases.at(abi - first_abi));
  if (number == "33.0") return "23.08";
  if (abi == 34) return "24.11";
  if (abi == 35) return "25.02";
  if (abi == 36) return "25.11 or later";
  return "after 21.08 (ABI " + std::string(number) + ")";
}

}  // namespace gatord::protocol
