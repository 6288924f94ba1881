#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace gatord::ingest::profiler {

/// An object of the profiler's JSON, or an array of objects. Keys can repeat, so its members are lists.
struct Node {
  std::string key;
  std::vector<std::pair<std::string, std::string>> texts{};
  std::optional<std::vector<double>> raw{};
  std::vector<Node> children{};
  bool is_whole = false;  ///< False if the file ends inside it.

  /// The key without its `_#N`.
  [[nodiscard]] std::string_view label() const;
  /// That N, which counts events in the order in which they began. 0 if there is none.
  [[nodiscard]] std::uint64_t number() const;
  /// Empty if it has no such member.
  [[nodiscard]] std::string_view text(std::string_view name) const;
  /// The first with that label, or null.
  [[nodiscard]] const Node* child(std::string_view name) const;
};

}  // namespace gatord::ingest::profiler
