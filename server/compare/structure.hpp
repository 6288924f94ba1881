#pragma once

// What two runs must share, whatever their speed.

#include <cstdint>
#include <string>
#include <vector>

#include "gatord/mock/snapshot.hpp"
#include "server/compare/alignment.hpp"

namespace gatord::compare {

/// A sentence in parts, such as "layer a", "network 1" and "no longer runs".
struct Change {
  enum class Kind : std::uint8_t { directory, structure, backend };
  Kind kind;
  std::string subject;
  std::string network{};
  std::string predicate{};
  double cost_ns = 0;  ///< Of layers that were gained or lost, in one inference.

  [[nodiscard]] std::string text() const;
};

struct Structure {
  std::vector<NetworkMatch> networks;
  std::vector<Change> changes{};
  std::vector<std::string> versions{};  ///< A sentence for each that changed. They are no failure.
};

/// The globs name spans and markers that may come and go.
Structure compare_structure(const mock::Agent& base, const mock::Agent& fresh,
                            const std::vector<std::string>& ignored = {});

bool is_ignored(const std::string& name, const std::vector<std::string>& globs);

/// "network 1 (classifier)".
std::string title_of(const mock::Network& network);

}  // namespace gatord::compare
