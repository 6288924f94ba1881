#pragma once

#include <map>
#include <string>
#include <string_view>

#include "gatord/mock/snapshot.hpp"

namespace gatord::compare {

/// What counters are set against: the inferences, or else the spans, or else the one run.
class Work {
 public:
  void add(const mock::Agent& agent);

  [[nodiscard]] double amount() const;
  [[nodiscard]] std::string_view noun() const;
  [[nodiscard]] double spans() const;
  /// If not, a counter of one program would seem to change with the work of another.
  [[nodiscard]] bool is_shared_like(const Work& other) const;

 private:
  using ByProgram = std::map<std::string, double>;

  [[nodiscard]] const ByProgram& parts() const { return inferences_.empty() ? spans_ : inferences_; }

  ByProgram inferences_;
  ByProgram spans_;
};

}  // namespace gatord::compare
