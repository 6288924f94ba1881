#pragma once

#include "server/profile/findings.hpp"
#include "server/profile/timeline/guid_map.hpp"

namespace gatord::profile {

/// What a label's text means to us.
enum class Term : std::uint8_t {
  undeclared,
  other,
  name,
  type,
  backend_id,
  child,
  execution_of,
  connection,
  network,
  layer,
  workload,
  inference,
  execution,
  start,
  end,
};

/// An agent's labels and event classes. Past the limit, the labels that were declared longest ago are forgotten.
class Vocabulary {
 public:
  static constexpr std::size_t max_text = 4096;        ///< Longer labels are cut.
  static constexpr std::size_t bytes_per_label = 128;  ///< On average, at the limit.

  Vocabulary(std::size_t max_labels, Findings& findings) : max_labels_(max_labels), findings_(findings) {}

  void declare(const protocol::Label& label);
  void declare(const protocol::EventClass& event_class);

  [[nodiscard]] Term term(Guid label) const {
    const Entry* entry = find_in(labels_, label);
    return entry != nullptr ? entry->term : Term::undeclared;
  }
  [[nodiscard]] Term class_term(Guid event_class) const {
    const Guid* name = find_in(classes_, event_class);
    return name != nullptr ? term(*name) : Term::undeclared;
  }
  /// Valid until the next declaration.
  [[nodiscard]] std::string_view text(Guid label) const;

 private:
  struct Entry {
    Term term = Term::undeclared;
    std::uint64_t age = 0;
    std::string text;
  };

  void make_room();

  std::size_t max_labels_;
  Findings& findings_;
  GuidMap<Entry> labels_;
  GuidMap<Guid> classes_;
  std::size_t bytes_ = 0;
  std::uint64_t clock_ = 0;
};

}  // namespace gatord::profile
