#pragma once

// The counters of two runs. They are compared by name, never by UID.

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "gatord/mock/snapshot.hpp"

namespace gatord::compare {

/// A sentence for each.
std::vector<std::string> directory_changes(const mock::Agent& base, const mock::Agent& fresh);

/// The one figure by which a counter is compared.
struct CounterSum {
  std::string_view measure;  ///< "total", "last" or "mean".
  long double value = 0;
  bool is_whole = true;
};

/// Of the counters that were sampled. They are named so that they can be told apart in `other` too.
std::map<std::string, CounterSum> counter_sums(const mock::Agent& agent, const mock::Agent& other);

}  // namespace gatord::compare
