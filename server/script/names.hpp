#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gatord/protocol/directory.hpp"
#include "gatord/protocol/directory_index.hpp"
#include "server/script/command.hpp"
#include "server/script/name_index.hpp"
#include "support/error.hpp"

namespace gatord::script {

/// NameIndex::find, for a list that is searched only once.
Positions match_names(std::string_view pattern, const Names& names);

/// Explains names that match nothing. A suggestion compares all names, so only the first failures get one.
class Suggester {
 public:
  /// "no counter matches "x"; did you mean ...".
  std::string no_match(std::string_view noun, std::string_view pattern, const Names& names, bool suggests = true);

 private:
  static constexpr std::size_t most_searches = 100;
  static constexpr std::size_t most_names_compared = 500'000;

  std::size_t searches_ = 0;
  std::size_t names_compared_ = 0;
};

/// The name by which a counter is told from those of other categories: "category/name".
std::string counter_path(std::string_view category, std::string_view name);

/// Those of a SET or a JOB, and null for any other command.
const Targets* targets_of(const Command& command);
/// Whether the command needs the agent's directory.
bool names_counters(const Command& command);

struct Resolution {
  std::vector<protocol::Uid> uids;  ///< In the order given.
  support::Failure failure;         ///< About the first name that matched nothing.
};

/// Turns the targets of SET and JOB into UIDs, by one directory.
class TargetResolver {
 public:
  /// `directory` may be null if no target is a name.
  explicit TargetResolver(std::shared_ptr<const protocol::Directory> directory) : directory_(std::move(directory)) {}

  [[nodiscard]] const std::shared_ptr<const protocol::Directory>& directory() const { return directory_; }

  /// UIDs pass as they are, declared or not.
  Resolution resolve(const Targets& targets);

 private:
  void index_names();
  Positions find_paths(std::string_view pattern);

  std::shared_ptr<const protocol::Directory> directory_;
  std::vector<protocol::DirectoryIndex::Entry> counters_;
  std::optional<NameIndex> names_;  ///< The names of all counters, and then the name of each one's category.
  std::optional<NameIndex> paths_;
  Suggester suggester_;
};

}  // namespace gatord::script
