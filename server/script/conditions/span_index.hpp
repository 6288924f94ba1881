#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gatord/mock/snapshot.hpp"
#include "server/script/conditions/condition.hpp"
#include "server/script/name_index.hpp"

namespace gatord::script {

/// The names in a list of spans or markers, which must outlive it.
class FoldingNames {
 public:
  template <class Item>
  explicit FoldingNames(const std::vector<Item>& items) : all(names_of(items, false)), folded_(names_of(items, true)) {}

  /// A pattern with a number in it may mean only some of the names that were folded into one.
  std::string doubt_of(std::string_view pattern);

  NameIndex all;

 private:
  template <class Item>
  static Names names_of(const std::vector<Item>& items, bool only_folded) {
    Names names;
    for (const Item& item : items) {
      if (item.folded || !only_folded) names.emplace_back(item.name);
    }
    return names;
  }

  NameIndex folded_;
};

/// Finds the spans of one agent, which must outlive it.
class SpanIndex {
 public:
  /// Of a facet: the place of a lane or of a parent's name, or the id of a thread.
  using Value = std::uint64_t;
  /// The values that a pattern means, each with the words for it. Values with the same words are one match.
  using Matches = std::map<Value, std::string>;

  explicit SpanIndex(const mock::Agent& agent);

  Matches find(Facet facet, const std::string& pattern);
  /// All that patterns are compared with.
  const Names& names_of(Facet facet) { return index_of(facet).names.names(); }
  static std::vector<Value> values_of(const mock::SpanGroup& group, Facet facet);

  /// For a place in `Timeline::other_spans`.
  [[nodiscard]] const std::vector<const mock::SpanGroup*>& groups_of(std::size_t span) const { return groups_[span]; }

  FoldingNames spans;
  FoldingNames parents;

 private:
  struct FacetIndex {
    NameIndex names;  ///< For a thread or a lane without a name, this has its number.
    NameIndex other_names;
    std::vector<Value> values;  ///< For each of the names.
    std::vector<Value> other_values;
  };
  FacetIndex& index_of(Facet facet);
  [[nodiscard]] std::string words_for(Facet facet, Value value) const;

  const mock::Agent& agent_;
  std::vector<std::vector<const mock::SpanGroup*>> groups_;
  std::array<std::optional<FacetIndex>, facet_words.size()> facets_;
};

}  // namespace gatord::script
