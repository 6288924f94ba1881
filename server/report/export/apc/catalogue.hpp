#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "gatord/protocol/detail/apc.hpp"

namespace gatord::report {

/// The counters of a capture that is being written, and its three XML files.
///
/// Agents with the same counter share its key, as under gatord. Where gatord would lose a counter, because its name or
/// its slot is taken, it gets one of its own.
class ApcCatalogue {
 public:
  static constexpr std::size_t most_counters = 65536;

  /// Gives a number for `key_of`. Throws past the limit.
  std::size_t declare(const protocol::DirectoryIndex& directory, const protocol::DirectoryIndex::Entry& entry);
  /// The counter is chosen from its first call on.
  std::int64_t key_of(std::size_t counter);

  [[nodiscard]] std::string captured_xml(std::int64_t created, std::uint32_t cores, std::uint64_t data_bytes,
                                         bool has_failed) const;
  [[nodiscard]] std::string counters_xml() const;
  [[nodiscard]] std::string events_xml() const;

 private:
  /// Everything by which two counters can differ.
  struct Meaning {
    protocol::apc::CounterName name;
    std::string description;
    std::string units;
    double multiplier = 1;
    std::string_view kind;
    auto operator<=>(const Meaning&) const = default;
  };
  struct Counter {
    const Meaning* meaning;
    std::string type{};  ///< In a set, that of its slot, once it has one.
    std::uint32_t event = 0;
    std::int64_t key = 0;
  };
  /// The counters of one category, device and set.
  struct Group {
    std::string slot_type{};  ///< Without a slot's number. Empty outside a set.
    std::size_t slots = 0;
    std::size_t slots_taken = 0;
    std::set<std::uint32_t> events{};
    std::vector<std::size_t> counters{};
  };

  std::string unique_type(const std::string& wanted);
  Group& group_of(protocol::apc::CounterName name);

  std::map<Meaning, std::size_t> places_;
  std::vector<Counter> counters_;
  std::map<protocol::apc::CounterName, Group> groups_;
  std::set<std::string> types_;
  std::int64_t last_key_ = protocol::apc::core_key;
};

}  // namespace gatord::report
