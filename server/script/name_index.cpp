#include "server/script/name_index.hpp"

#include <algorithm>

#include "support/text/text.hpp"

namespace gatord::script {
namespace {

/// Each match would otherwise walk through a long run of stars again.
std::string without_repeated_stars(std::string_view glob) {
  std::string plain;
  for (const char c : glob) {
    if (c != '*' || !plain.ends_with('*')) plain += c;
  }
  return plain;
}

}  // namespace

NameIndex::NameIndex(Names names) : names_(std::move(names)), sorted_(sorted(names_)) {}

NameIndex NameIndex::owning(std::vector<std::string> names) {
  NameIndex index(Names(names.begin(), names.end()));
  // Moving a vector leaves its elements where they are, so the views stay valid.
  index.owned_ = std::move(names);
  return index;
}

Positions NameIndex::find(std::string_view pattern) {
  Positions found = find_equal(pattern);
  if (found.empty()) found = matching(sorted_, pattern);
  if (found.empty()) found = find_in_any_case(pattern);
  return found;
}

Positions NameIndex::find_equal(std::string_view name) const { return equal_to(sorted_, name); }

Positions NameIndex::find_in_any_case(std::string_view glob) {
  if (lower_names_.empty()) {
    lower_names_.reserve(names_.size());
    for (const std::string_view name : names_) lower_names_.push_back(support::lower(name));
    lower_sorted_ = sorted(Names(lower_names_.begin(), lower_names_.end()));
  }
  return matching(lower_sorted_, support::lower(glob));
}

NameIndex::Sorted NameIndex::sorted(const Names& names) {
  Sorted entries;
  entries.reserve(names.size());
  for (const std::string_view name : names) entries.emplace_back(name, entries.size());
  std::ranges::sort(entries);
  return entries;
}

Positions NameIndex::equal_to(const Sorted& entries, std::string_view name) {
  Positions found;
  for (const auto& entry : std::ranges::equal_range(entries, name, {}, &Sorted::value_type::first))
    found.push_back(entry.second);
  return found;
}

Positions NameIndex::matching(const Sorted& entries, std::string_view glob) {
  if (!is_glob(glob)) return equal_to(entries, glob);
  const std::string plain = without_repeated_stars(glob);
  const std::string_view prefix = glob.substr(0, glob.find_first_of("*?"));
  Positions found;
  auto entry = std::ranges::lower_bound(entries, prefix, {}, &Sorted::value_type::first);
  for (; entry != entries.end() && entry->first.starts_with(prefix); ++entry) {
    if (support::matches_glob(plain, entry->first)) found.push_back(entry->second);
  }
  std::ranges::sort(found);
  return found;
}

}  // namespace gatord::script
