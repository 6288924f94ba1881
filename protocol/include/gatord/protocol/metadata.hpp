#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "gatord/protocol/bytes.hpp"
#include "gatord/protocol/dialect.hpp"
#include "gatord/protocol/packet.hpp"
#include "gatord/protocol/problem.hpp"

namespace gatord::protocol {

struct Version {
  std::uint32_t word = 1U << 22;

  [[nodiscard]] constexpr std::uint32_t major_number() const { return word >> 22; }
  [[nodiscard]] std::string text() const;
  bool operator==(const Version&) const = default;
};

struct PacketVersion {
  Header header;
  Version version;
  bool operator==(const PacketVersion&) const = default;
};

/// The table that an agent of that dialect announces.
std::vector<PacketVersion> standard_versions(Dialect dialect = Dialect::current);

struct Metadata {
  Version version;
  std::uint32_t max_data_length = 4096;
  std::uint32_t pid = 0;
  std::string info;
  std::string hardware_version;
  std::string software_version;
  std::string process_name;
  std::vector<PacketVersion> packet_versions = standard_versions();  ///< gatord drops an agent that lists none.
  bool operator==(const Metadata&) const = default;
};

/// The info of the library for drivers.
inline constexpr const char* agent_library_info = "gatord::agent";

/// The protocol cannot say that a source has no clock. So an agent says it with this remark in its metadata's info.
inline constexpr const char* untimed_remark = "; it has no real time, so timestamps are ";

/// Whether the agent's timestamps only number its records.
inline bool is_untimed(const Metadata& metadata) { return metadata.info.find(untimed_remark) != std::string::npos; }

/// Gives a value whenever the ten fixed words are there, so that an agent can be named even if its texts are damaged.
Decoded<Metadata> decode_metadata(const Packet& packet);

void encode(Writer& out, const Metadata& metadata, Dialect dialect = Dialect::current);

}  // namespace gatord::protocol
