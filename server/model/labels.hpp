#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "gatord/mock/snapshot.hpp"

namespace gatord::model {

/// The server sets this one itself.
inline constexpr const char* peer_label = "peer";
/// The number of a program that has an address of its own within a session.
inline constexpr const char* program_label = "program";

/// Adds one from the text KEY=VALUE. Throws for another form, and for a key that is there already.
void add_label(mock::Labels& labels, std::string_view text);

/// For labels that are to be given to agents. Throws if they are too many or too long, or if one is `peer`.
void check_labels(const mock::Labels& labels);

std::size_t memory_of(const mock::Labels& labels);

bool has_labels(const mock::Labels& labels, const mock::Labels& wanted);

/// "board=a peer=10.0.0.2".
std::string labels_text(const mock::Labels& labels);

/// A name for each key, for a column or a metric. The names have only letters, digits and `_`, and differ from each
/// other and from those that are `taken`.
std::map<std::string, std::string> plain_names(const std::set<std::string>& keys, std::set<std::string> taken);

}  // namespace gatord::model
