#pragma once

// What `learn` can say of an agent's spans and markers, as the subjects of conditions.

#include <set>
#include <string>

#include "gatord/mock/snapshot.hpp"

namespace gatord::compare {

struct SpanSubjects {
  /// For counts: what each named channel and each track holds, and what lies inside which span.
  std::set<std::string> places;
  /// For times: spans whose name alone would mix several channels, tracks or parents.
  std::set<std::string> apart;
  /// For times: each marker that came several times, and names that differ only in their numbers together.
  std::set<std::string> paces;
  /// Those of them whose first gap is a step of its own, such as the wait for the first token.
  std::set<std::string> slow_starts;
};

SpanSubjects span_subjects(const mock::Agent& agent);

}  // namespace gatord::compare
