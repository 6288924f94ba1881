#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "gatord/protocol/timeline.hpp"
#include "server/ingest/pipe/timeline/guid_map.hpp"
#include "server/model/findings.hpp"

namespace gatord::ingest {

using model::Findings;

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
class LabelTable {
 public:
  static constexpr std::size_t max_text = 4096;        ///< Longer labels are cut.
  static constexpr std::size_t bytes_per_label = 128;  ///< On average, at the limit.

  LabelTable(std::size_t max_labels, Findings& findings) : max_labels_(max_labels), findings_(findings) {}

  void declare(const protocol::Label& label);
  void declare(const protocol::EventClass& event_class);

  /// A label's term. The `Likely` ones are recognized without a search.
  template <Term Likely, Term AlsoLikely = Likely>
  Term term(Guid label) {
    if (surely_mean<Likely>(label)) return Likely;
    if (surely_mean<AlsoLikely>(label)) return AlsoLikely;
    return look_up(label);
  }
  Term class_term(Guid event_class) {
    if (is_start_class(event_class)) return Term::start;
    if (is_end_class(event_class)) return Term::end;
    return look_up_class(event_class);
  }

  /// These three make no search. They know only the GUID for which `term` or `class_term` last gave that meaning.
  template <Term... Terms, class... Guids>
  [[nodiscard, gnu::always_inline]] bool surely_mean(Guids... labels) const {
    constexpr unsigned wanted = ((1U << static_cast<unsigned>(Terms)) | ...);
    return (recent_terms_ & wanted) == wanted && ((recent_labels_[static_cast<std::size_t>(Terms)] == labels) && ...);
  }
  [[nodiscard, gnu::always_inline]] bool is_start_class(Guid event_class) const { return start_class_ == event_class; }
  [[nodiscard, gnu::always_inline]] bool is_end_class(Guid event_class) const { return end_class_ == event_class; }

  /// Valid until the next declaration.
  std::string_view text(Guid label);

  /// The text, for one that keeps a copy. A label that has been used just once is spent: it is the first to go, and
  /// without a finding.
  std::string_view use(Guid label);
  /// Remembers which backend a label names, after `use` has given its text.
  void set_backend(Guid label, std::uint32_t backend);
  /// For a label that comes again with the text that named a backend: does what `declare` and then `use` would, and
  /// gives that backend. For any other label it does nothing, and gives 0.
  [[gnu::always_inline]] std::uint32_t use_as_backend(const protocol::Label& label) {
    if (last_backend_ == nullptr || last_backend_guid_ != label.guid) [[unlikely]] {
      last_backend_ = find_in(labels_, label.guid);
      last_backend_guid_ = label.guid;
    }
    if (last_backend_ == nullptr || last_backend_->backend == 0 || last_backend_->text != label.text) return 0;
    renew(*last_backend_);
    return last_backend_->backend;
  }
  /// For a label that is needed and missing: if labels have been forgotten, figures are lost with it.
  void report_missing();

 private:
  struct Entry {
    Term term = Term::undeclared;
    std::uint64_t age = 0;
    std::string text;
    bool used = false;
    bool was_escaped = false;
    std::uint32_t backend = 0;
  };

  Term look_up(Guid label);
  Term look_up_class(Guid event_class);
  /// 0 is the age of spent labels.
  void set_age(Entry& entry, std::uint64_t age);
  /// Makes the label the last to be forgotten.
  void renew(Entry& entry) {
    ++clock_;
    set_age(entry, clock_);
  }
  void forget_recent();
  void make_room();

  std::size_t max_labels_;
  Findings& findings_;
  GuidMap<Entry> labels_;
  GuidMap<Guid> classes_;
  std::array<Guid, static_cast<std::size_t>(Term::end) + 1> recent_labels_{};  ///< By term.
  unsigned recent_terms_ = 0;  ///< A bit for each term that has a recent label.
  std::optional<Guid> start_class_;
  std::optional<Guid> end_class_;
  Guid last_backend_guid_ = 0;
  Entry* last_backend_ = nullptr;  ///< The entry of that GUID, until the table changes.
  std::size_t bytes_ = 0;
  std::size_t spent_ = 0;
  bool has_forgotten_ = false;
  std::uint64_t clock_ = 0;
};

}  // namespace gatord::ingest
