#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "gatord/protocol/directory.hpp"
#include "gatord/protocol/directory_index.hpp"
#include "server/script/command.hpp"
#include "support/error.hpp"

namespace gatord::script {

/// The positions of the names that a pattern means: those equal to it; failing that, those that it matches as a glob
/// with `*` and `?`; failing that, those that it matches in any letter case.
std::vector<std::size_t> match_names(std::string_view pattern, const std::vector<std::string_view>& names);

/// "no counter matches "x"; did you mean ...".
std::string no_match(std::string_view noun, std::string_view pattern, const std::vector<std::string_view>& names,
                     bool suggests = true);

struct CounterName {
  std::string_view category;
  std::string_view name;
};

/// The counters that a pattern means, by their name or as "category/name".
std::vector<std::size_t> match_counters(std::string_view pattern, const std::vector<CounterName>& counters);
std::vector<std::string_view> bare_names(const std::vector<CounterName>& counters);

/// Those of a SET or a JOB, and null for any other command.
const std::vector<Target>* targets_of(const Command& command);
/// Whether the command needs the agent's directory.
bool names_counters(const Command& command);

struct Resolution {
  std::vector<protocol::Uid> uids;  ///< In the order given.
  support::Failure failure;         ///< About the first name that matched nothing.
};

/// UIDs pass as they are, declared or not. `directory` may be null if there are no names.
Resolution resolve_targets(const std::vector<Target>& targets, const protocol::DirectoryIndex* directory);

}  // namespace gatord::script
