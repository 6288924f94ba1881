#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace gatord::protocol {

/// The wire layouts that Arm NN has used, oldest first. Decoders tell them apart by themselves; encoders are told.
enum class Dialect : std::uint8_t {
  v19_11,
  v20_02,
  v20_05_early,
  v20_05,
  current,  ///< 20.08 and later.
};

std::string_view name_of(Dialect dialect);

constexpr bool has_pooled_directory(Dialect dialect) { return dialect <= Dialect::v20_02; }
constexpr bool has_short_messages(Dialect dialect) { return dialect <= Dialect::v20_05_early; }

struct Release {
  Dialect dialect;
  std::string_view software_version;  ///< What that release puts in its metadata.
};

/// Looks up "19.11", "20.02", "20.05-early", "20.05", "20.08" or "21.08".
std::optional<Release> find_release(std::string_view name);

/// The Arm NN release that a software version stands for, such as "20.08". Empty for other agents.
std::string release_of(std::string_view software_version);

}  // namespace gatord::protocol
