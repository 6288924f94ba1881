#pragma once

// An entry of a HiSilicon PTT trace: the header of one PCIe packet, in four little-endian words, and a time.
//
//   8DW   marker | prefix | H0 | H1 | H2 | H3 | reserved | time
//   4DW   a shortened H0 with the time in it | H1 | H2 | H3

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "client-sim/formats/trace.hpp"
#include "gatord/protocol/bytes.hpp"

namespace gatord::sim::ptt {

enum Kind : std::uint8_t { mrd, mwr, dmwr, atomic, io, cfg, cpl, msg, unknown };
inline constexpr std::array<std::string_view, 9> kind_names{"MRd", "MWr", "DMWr", "Atomic", "IO",
                                                            "Cfg", "Cpl", "Msg",  "UNKNOWN"};

/// The fields that are read as well as printed.
namespace bits {
inline constexpr BitField short_format{"Format", 31, 30}, short_type{"Type", 29, 25}, short_length{"Length", 20, 11},
    short_time{"Time", 10, 0};
inline constexpr BitField format{"Format", 31, 29}, type{"Type", 28, 24}, length{"Length", 9, 0};
inline constexpr BitField requester{"Requester ID", 31, 16}, status{"Cpl Status", 15, 13},
    message_code{"Message Code", 7, 0};
}  // namespace bits

/// By Format * 32 + Type.
extern const std::array<Kind, 256> kind_table;

inline bool is_8dw_marker(std::uint32_t word) { return word >> 11 == 0x1fffff; }

/// A view of an entry's 16 or 32 bytes.
class Entry {
 public:
  Entry(const std::uint8_t* bytes, bool wide) : header_(bytes + (wide ? 8 : 0)), wide_(wide) {}

  static constexpr std::size_t size_of(bool wide) { return wide ? 32 : 16; }

  [[nodiscard]] bool wide() const { return wide_; }
  [[nodiscard]] std::uint32_t word(std::size_t index) const {
    return protocol::load<std::uint32_t>(header_ + 4 * index);
  }
  /// Only for 8DW.
  [[nodiscard]] std::uint32_t prefix() const { return protocol::load<std::uint32_t>(header_ - 4); }
  [[nodiscard]] std::uint64_t time() const { return wide_ ? word(5) : bits::short_time.of(word(0)); }

  [[nodiscard]] std::uint64_t format() const {
    return wide_ ? bits::format.of(word(0)) : bits::short_format.of(word(0));
  }
  [[nodiscard]] std::uint64_t type() const { return wide_ ? bits::type.of(word(0)) : bits::short_type.of(word(0)); }
  [[nodiscard]] Kind kind() const { return kind_table[format() * 32 + type()]; }
  [[nodiscard]] bool has_long_header() const { return (format() & 1) != 0; }
  [[nodiscard]] bool has_data() const { return (format() & 2) != 0; }
  [[nodiscard]] bool is_zero() const { return (word(0) | word(1) | word(2) | word(3)) == 0; }

  /// A length of 0 means 1024.
  [[nodiscard]] std::uint64_t length_dwords() const {
    return ((wide_ ? bits::length.of(word(0)) : bits::short_length.of(word(0))) - 1) % 1024 + 1;
  }
  /// A read carries none: its data is counted in the completions.
  [[nodiscard]] std::uint64_t payload_bytes() const {
    return has_data() && kind() != unknown ? 4 * length_dwords() : 0;
  }
  /// Meaningless for an unknown kind.
  [[nodiscard]] std::uint64_t requester() const { return bits::requester.of(word(kind() == cpl ? 2 : 1)); }

  /// Empty where the word is raw, or no part of the header.
  [[nodiscard]] std::span<const BitField> fields(std::size_t index, bool new_pattern) const;

  /// Values that are spread over several fields, put together: the address, the tag, and so on.
  [[nodiscard]] std::vector<std::pair<std::string_view, std::string>> meanings(bool new_pattern) const;

 private:
  const std::uint8_t* header_;
  bool wide_;
};

/// "bus:device.function".
std::string pci_id(std::uint64_t id);
std::string status_name(std::uint64_t status);
std::string message_name(std::uint64_t code);

}  // namespace gatord::sim::ptt
