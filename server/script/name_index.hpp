#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace gatord::script {

using Names = std::vector<std::string_view>;
/// Places in a list, in rising order.
using Positions = std::vector<std::size_t>;

/// Finds names in a list. A plain name costs a binary search. A glob is tried on each name that begins with the text
/// before its first wildcard: once as it is, and if none matches, once more in lower case.
class NameIndex {
 public:
  /// The texts must outlive the index.
  explicit NameIndex(Names names);
  /// An index that keeps the texts itself.
  static NameIndex owning(std::vector<std::string> names);

  NameIndex(NameIndex&&) = default;
  NameIndex& operator=(NameIndex&&) = default;

  [[nodiscard]] const Names& names() const { return names_; }

  /// The names that a pattern means: those equal to it; failing that, those that it matches as a glob with `*` and `?`;
  /// failing that, those that it matches in any letter case.
  Positions find(std::string_view pattern);
  [[nodiscard]] Positions find_equal(std::string_view name) const;
  Positions find_in_any_case(std::string_view glob);

 private:
  using Sorted = std::vector<std::pair<std::string_view, std::size_t>>;

  static Sorted sorted(const Names& names);
  static Positions equal_to(const Sorted& entries, std::string_view name);
  static Positions matching(const Sorted& entries, std::string_view glob);

  std::vector<std::string> owned_;
  Names names_;
  Sorted sorted_;
  // These two are filled by the first search that ignores letter case.
  std::vector<std::string> lower_names_;
  Sorted lower_sorted_;
};

inline bool is_glob(std::string_view pattern) { return pattern.find_first_of("*?") != std::string_view::npos; }

}  // namespace gatord::script
