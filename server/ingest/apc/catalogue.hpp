#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "gatord/protocol/directory.hpp"
#include "gatord/protocol/problem.hpp"

namespace gatord::ingest::apc {

/// The texts of captured.xml and events.xml, if they are there.
struct XmlFiles {
  std::optional<std::string> captured{};
  std::optional<std::string> events{};
  bool has_record = false;  ///< Whether one of ours lies beside them.
};

/// What the XML files say of the counters that have samples.
struct Catalogue {
  static constexpr const char* unknown_category = "(undeclared)";

  std::string version{};
  std::uint64_t data_bytes = 0;             ///< The size of the data file, if it is stated.
  protocol::Directory directory{};          ///< Each counter has its key as `annotation_id`.
  std::vector<std::uint32_t> undeclared{};  ///< Their units, scales and classes are not known.
  std::vector<std::string>
      unsampled{};  ///< The types of those that were chosen, and have no sample in a frame of counters.
  std::vector<protocol::Problem> problems{};
};

/// The cores of all keys together must fit in the space of UIDs.
Catalogue catalogue_of(const XmlFiles& files, const std::map<std::uint32_t, std::uint32_t>& cores_by_key);

}  // namespace gatord::ingest::apc
