#pragma once

// The two layouts of a counter directory hold the same records, and differ in where offsets count from:
//
//                               pooled (to 20.02)             modern
//   offsets of the 3 tables     the end of the body's header  the body
//   entries of those tables     the end of the third table    their table
//   offsets in a record         the end of its fixed words    the record
//
// A pooled category has one more word in front, and repeats a per-core counter once per core.

#include <cstddef>

namespace gatord::protocol {

inline constexpr std::size_t directory_header_size = 24;
inline constexpr std::size_t named_record_size = 8;
inline constexpr std::size_t counter_record_size = 32;

constexpr std::size_t category_record_size(bool pooled) { return pooled ? 16 : 12; }

}  // namespace gatord::protocol
