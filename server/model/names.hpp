#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>

#include "server/model/findings.hpp"

namespace gatord::model {

struct Name {
  std::string text;
  std::uint32_t index = 0;  ///< Among the names and families of its table.
  Name* family = this;      ///< "token #" for "token 7". A name without numbers is its own family.
  std::uint32_t members = 0;
  bool is_fold = false;  ///< It is a family, and counts in place of its members.
  const Name* renamed = nullptr;

  /// The name under which it counts.
  [[nodiscard]] const Name& shown() const {
    const Name& name = renamed != nullptr ? *renamed : *this;
    return name.family->is_fold ? *name.family : name;
  }
};

/// The names of spans or markers, in bounded memory. Names such as "token 7" have no end. So when a family has too
/// many, all of them count as "token #": the earlier ones too, which keeps the order of threads out of it.
class Names {
 public:
  static constexpr std::size_t longest_name = 1024;

  /// Past the limit, the `figures` are lost.
  Names(std::size_t limit, Findings& findings, Findings::Figures figures)
      : limit_(limit), findings_(findings), figures_(figures) {}
  Names(const Names&) = delete;
  Names& operator=(const Names&) = delete;

  const Name& find(std::string_view text);

  /// For a name that only stood in for another. Nothing happens if it was never used.
  void rename(std::string_view stand_in, std::string_view text);

  [[nodiscard]] const std::deque<Name>& all() const { return all_; }

  std::size_t most_alike = 1024;  ///< The members of a family. There are fewer once the table is nearly full.

 private:
  using Index = std::unordered_map<std::string_view, Name*>;

  Name& find_or_add(Index& index, std::string_view text);
  [[nodiscard]] bool has_room(std::size_t limit) const;

  std::size_t limit_;
  Findings& findings_;
  Findings::Figures figures_;
  std::size_t folds_ = 0;
  std::size_t bytes_ = 0;
  std::deque<Name> all_;
  Index names_;
  Index families_;
  const Name* last_fold_ = nullptr;
};

}  // namespace gatord::model
