#pragma once

// Estimates of the memory that values hold, for the limits that are given in bytes.

#include <cstddef>

#include "gatord/mock/snapshot.hpp"
#include "gatord/protocol/directory.hpp"

namespace gatord::model {

std::size_t memory_of(const mock::Series& series);
std::size_t memory_of(const protocol::Directory& directory);
/// Without its directory, which agents share.
std::size_t memory_of(const mock::Agent& agent);

}  // namespace gatord::model
