#pragma once

// The one table of what conditions can be about. The parser, the judge, their messages and the manual all follow it.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "server/script/conditions/condition.hpp"
#include "server/script/conditions/readings.hpp"
#include "server/script/conditions/role.hpp"

namespace gatord::script {

struct MeasureName {
  std::string_view word;  ///< `pN` stands for any percentile.
  Measure measure;
  Kind kind;
};

struct Subject {
  enum Filters : std::uint8_t { none, network, device_and_core, facets };

  std::string_view word;
  std::string_view name;  ///< What the manual calls the name that follows, if one does.
  Filters filters;
  std::vector<MeasureName> measures;         ///< If the first is `count`, it may be left out.
  Readings (*read)(Source&, const Figure&);  ///< Null for what no single agent can tell.
  std::string_view meaning;
  Role::Set roles = Role::any;
};

const std::vector<Subject>& subjects();

/// The table as the manual has it.
std::string subjects_in_markdown();

}  // namespace gatord::script
