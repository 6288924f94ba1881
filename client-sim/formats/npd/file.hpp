#pragma once

// VeriSilicon's NN profile data: a 256-byte header, a 128-byte header per network, and records of hardware counters.

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "client-sim/formats/trace.hpp"
#include "gatord/protocol/bytes.hpp"

namespace gatord::sim::npd {

struct Field {
  enum Role : std::uint8_t { key, label, amount, overflow };

  BitField bits;
  std::uint32_t offset;
  Role role;
  std::string_view category;  ///< For amounts and labels.
  std::string_view units;
  std::string_view meaning;

  [[nodiscard]] std::uint32_t end() const { return offset + (bits.high < 32 ? 4 : 8); }
};

/// In the order of the record. An amount's overflow flag has its name, and `_OVFL`.
std::span<const Field> fields();
const Field& field(std::string_view name);

struct Record {
  protocol::Bytes bytes;

  /// A short record lacks the later fields, which is not the same as zero.
  [[nodiscard]] bool has(const Field& field) const { return field.end() <= bytes.size(); }
  [[nodiscard]] std::uint64_t operator[](const Field& field) const;
  [[nodiscard]] std::uint64_t node() const { return (*this)[fields()[0]]; }
  [[nodiscard]] std::uint64_t core() const { return (*this)[fields()[1]]; }
};

struct Network {
  std::string name;
  std::uint32_t data_offset;
  std::uint32_t data_size;
  std::uint32_t record_count;
  std::uint32_t record_size;
  std::uint32_t core_count;
  std::vector<Record> records;  ///< The whole ones.
};

/// Its records point into `content`.
struct File {
  static constexpr std::uint32_t max_cores = 256;

  std::unique_ptr<const std::string> content;
  std::uint32_t version = 0;
  std::uint32_t target = 0;
  std::uint32_t net_count = 0;
  std::uint32_t core_count = 0;  ///< As the header says.
  std::uint32_t cores = 1;       ///< As the records need, up to `max_cores`.
  std::vector<Network> networks;
};

File read(const TraceInput& input);

}  // namespace gatord::sim::npd
