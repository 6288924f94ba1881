#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "server/ingest/pipe/clock_check.hpp"
#include "server/ingest/pipe/timeline/guid_map.hpp"
#include "server/ingest/pipe/timeline/label_table.hpp"
#include "server/ingest/pipe/timeline/workloads.hpp"
#include "server/model/agent_model.hpp"

namespace gatord::ingest {

/// An entity that may become a span, or whose type is not known yet.
struct OpenSpan {
  Term type = Term::undeclared;
  bool has_start = false;
  bool has_end = false;
  bool has_owner = false;
  bool has_name = false;
  bool has_parent = false;
  bool has_child = false;
  bool ends_guessed = false;  ///< An event's class was unknown, so the earlier event is the start.
  Interval interval;
  Guid owner = 0;  ///< An execution's workload, or the number of an inference's network.
  Guid name = 0;
  Guid parent = 0;            ///< An execution's inference.
  protocol::Extent children;  ///< An inference's executions.
  std::uint64_t age = 0;
  std::uint64_t offset = 0;
};

/// Holds spans until they are whole, then hands them to the model and forgets them.
///
/// A span is usually described from start to end with no other opened in between. So the newest span stays outside the
/// table, and most never enter it.
class OpenSpans {
 public:
  OpenSpans(model::AgentModel& model, LabelTable& label_table, Workloads& workloads, ClockCheck& clocks)
      : model_(model),
        limit_(model.limits().max_entities),
        label_table_(label_table),
        figures_(model.timeline),
        workloads_(workloads),
        findings_(model.findings),
        clocks_(clocks) {
    figures_.count_open_spans = [this] { return count_begun(); };
  }
  OpenSpans(const OpenSpans&) = delete;
  OpenSpans& operator=(const OpenSpans&) = delete;
  ~OpenSpans() { figures_.count_open_spans = nullptr; }

  /// Null if it is not open. The pointer holds until the next `open`.
  OpenSpan* find(Guid guid) {
    if (has_newest_ && guid == newest_guid_) return &newest_;
    return is_above_all(guid) ? nullptr : find_in(table_, guid);
  }
  /// True only if the GUID is not open. False tells nothing.
  [[nodiscard]] bool is_above_all(Guid guid) const { return guid > highest_; }
  /// Whether `open` would have to give spans up.
  [[nodiscard]] bool is_full() const { return table_.size() >= limit_; }

  /// The GUID is not open yet.
  OpenSpan& open(Guid guid);

  void forget(Guid guid) {
    if (has_newest_ && guid == newest_guid_)
      has_newest_ = false;
    else
      table_.erase(guid);
  }

  void close_if_whole(Guid guid, OpenSpan& span) {
    if (span.has_start && span.has_end) close_if_described(guid, span);
  }

  /// Counts an execution that names its inference, and does not end before it starts.
  [[gnu::always_inline]] void add_execution(Guid workload, Guid parent, Interval interval) {
    clocks_.check_length("a layer", interval.end_ns - interval.start_ns);
    const bool has_own_clock = workloads_.has_own_clock(workload);
    if (parent != parent_) enter_parent(parent, has_own_clock ? 0 : interval.start_ns);
    if (!has_own_clock) children_.include({interval.start_ns, interval.end_ns});
    interval.inference = parent_number_;
    workloads_.add_execution(workload, interval, parent_network_);
  }

  /// For a link that comes after the end of its inference. Only the latest ones are remembered.
  [[nodiscard]] bool lacks_network(Guid inference) const;
  void give_network(Guid inference, TimelineFigures::Index network);

  /// Counts what is whole enough, and reports the rest.
  void close_all();

 private:
  struct ClosedInference {
    Guid guid;
    std::uint64_t end_ns;
    TimelineFigures::Index network;
    std::uint64_t number;
    std::uint64_t start_ns;
    bool has_child;
    bool is_asynchronous = false;
  };
  /// Executions that name no inference, since the last inference ended.
  struct Orphans {
    std::int64_t count = 0;
    protocol::Extent extent;
    protocol::Extent on_host_clock;
    std::uint64_t age = 0;  ///< Of the first.
  };
  static constexpr std::size_t most_closed = 64;

  [[nodiscard]] std::uint64_t count_begun() const;
  /// For a span with both its ends.
  void close_if_described(Guid guid, OpenSpan& span);
  /// `start_ns` is of the execution that names the parent.
  void enter_parent(Guid parent, std::uint64_t start_ns);
  /// Hands the times of the executions since `enter_parent` to their inference.
  void leave_parent();
  void add_orphan(Guid workload, const Interval& execution);
  /// Whether the orphans can only be this inference's.
  bool adopt_orphans(Guid inference, const OpenSpan& span);
  void close_inference(Guid guid, const OpenSpan& span);
  void close_other(const OpenSpan& span);
  /// Finds the asynchronous ones, whose layers start after they have ended.
  void check_asynchronous(ClosedInference& inference, std::uint64_t child_start_ns);
  void move_newest_to_table();
  void close(Guid guid, OpenSpan& span);
  void give_up(const std::vector<Guid>& guids);

  model::AgentModel& model_;
  std::size_t limit_;
  LabelTable& label_table_;
  TimelineFigures& figures_;
  Workloads& workloads_;
  Findings& findings_;
  ClockCheck& clocks_;
  bool has_newest_ = false;
  Guid newest_guid_ = 0;
  OpenSpan newest_;
  GuidMap<OpenSpan> table_;
  Guid highest_ = 0;  ///< Of all that were ever opened.
  std::uint64_t clock_ = 0;
  std::optional<Guid> parent_;  ///< Of the last execution.
  TimelineFigures::Index parent_network_ = 0;
  std::uint64_t parent_number_ = 0;
  protocol::Extent children_;
  Orphans orphans_;
  std::deque<ClosedInference> closed_;  ///< The newest first.
};

}  // namespace gatord::ingest
