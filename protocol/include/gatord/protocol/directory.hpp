#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gatord/protocol/bytes.hpp"
#include "gatord/protocol/dialect.hpp"
#include "gatord/protocol/packet.hpp"
#include "gatord/protocol/problem.hpp"

namespace gatord::protocol {

using Uid = std::uint16_t;

inline constexpr std::size_t uid_space = 65536;

enum class CounterClass : std::uint16_t { delta, absolute };
enum class Interpolation : std::uint16_t { linear, step };

constexpr std::string_view name_of(CounterClass value) { return value == CounterClass::delta ? "delta" : "absolute"; }
constexpr std::string_view name_of(Interpolation value) { return value == Interpolation::linear ? "linear" : "step"; }

struct Device {
  Uid uid = 0;
  std::string name;
  std::uint16_t cores = 0;
  bool operator==(const Device&) const = default;
};

struct CounterSet {
  Uid uid = 0;
  std::string name;
  std::uint16_t count = 0;  ///< How many of its counters can be active at once. 0 states no limit.
  bool operator==(const CounterSet&) const = default;
};

struct Counter {
  Uid uid = 0;
  Uid max_uid = 0;  ///< A per-core counter owns one UID per core, up to this one.
  std::string name;
  std::string description;
  std::string units;
  CounterClass counter_class = CounterClass::delta;
  Interpolation interpolation = Interpolation::linear;
  double multiplier = 1;
  Uid device_uid = 0;                            ///< 0 for none.
  Uid counter_set_uid = 0;                       ///< 0 for none.
  std::optional<std::uint32_t> annotation_id{};  ///< Of annotations, or a capture's key. The UIDs are then only places.
  std::uint32_t divisor = 0;                     ///< If it is not 0, it is the exact inverse of the multiplier.

  [[nodiscard]] std::uint32_t cores() const { return max_uid - uid + 1U; }
  bool operator==(const Counter&) const = default;
};

struct Category {
  std::string name;
  std::vector<Counter> counters;
  bool operator==(const Category&) const = default;
};

struct Directory {
  std::vector<Device> devices;
  std::vector<CounterSet> counter_sets;
  std::vector<Category> categories;
  bool operator==(const Directory&) const = default;
};

/// Decodes and checks a directory in any dialect. There is no value if it has an error.
/// `max_counters` counts each core of a per-core counter.
Decoded<Directory> decode_directory(const Packet& packet, std::size_t max_counters = uid_space);

/// The same, but a string may be of size 0 or lack its NUL, an empty category's table may lie anywhere, and there is a
/// value whenever the records can be found.
Decoded<Directory> decode_directory_loosely(const Packet& packet);

/// Whether the packet has the layout of 20.02 and earlier.
bool is_pooled_directory(const Packet& packet);

/// Writes the directory as it is, right or wrong.
void encode(Writer& out, const Directory& directory, Dialect dialect = Dialect::current);

/// The same directory with its records sorted, since their order on the wire means nothing.
Directory sorted(Directory directory);

}  // namespace gatord::protocol
