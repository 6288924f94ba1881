#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace gatord::support {

/// Shortens the names of a list, and keeps the parts in which each differs from the others.
class Shortener {
 public:
  /// The names are printable.
  explicit Shortener(std::vector<std::string> names);

  /// For one of the names. What is left out becomes "...".
  [[nodiscard]] std::string shorten(std::string_view name, std::size_t width) const;

 private:
  /// The bytes at which the name first differs from others, the last first.
  [[nodiscard]] std::vector<std::size_t> forks_of(std::string_view name) const;

  std::vector<std::string> sorted_;
};

}  // namespace gatord::support
