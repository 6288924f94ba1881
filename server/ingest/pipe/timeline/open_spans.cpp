#include "server/ingest/pipe/timeline/open_spans.hpp"

#include <utility>

#include <fmt/format.h>

namespace gatord::ingest {
namespace {

using protocol::Code;
using Figures = Findings::Figures;

Figures figures_of(const OpenSpan& span) {
  return span.type == Term::inference   ? Figures::inferences
         : span.type == Term::execution ? Figures::layers
                                        : Figures::spans;
}

/// The Ethos-N backend gives each of its events a name of its own, such as "EthosN FirmwareDmaRead 11".
std::string_view without_serial_number(std::string_view name) {
  const std::size_t space = name.find_last_not_of("0123456789");
  return name.starts_with("EthosN ") && space + 1 < name.size() && name[space] == ' ' ? name.substr(0, space) : name;
}

bool has_begun(const OpenSpan& span) {
  return !span.has_end && (span.has_start || span.type == Term::inference || span.type == Term::execution);
}

std::string noun_of(const OpenSpan& span) {
  return span.type == Term::inference ? "inference" : span.type == Term::execution ? "execution" : "entity";
}

}  // namespace

OpenSpan& OpenSpans::open(Guid guid) {
  if (has_newest_) move_newest_to_table();
  has_newest_ = true;
  newest_guid_ = guid;
  highest_ = std::max(highest_, guid);
  ++clock_;
  newest_ = {.age = clock_, .offset = findings_.packet_offset()};
  return newest_;
}

std::uint64_t OpenSpans::count_begun() const {
  const auto in_table = std::ranges::count_if(table_, [](const auto& entry) { return has_begun(entry.second); });
  return static_cast<std::uint64_t>(in_table) + (has_newest_ && has_begun(newest_) ? 1 : 0);
}

void OpenSpans::move_newest_to_table() {
  if (table_.size() >= limit_) {
    findings_.add_timeline_limit("open entities", limit_, {Figures::layers, Figures::inferences, Figures::spans});
    give_up(older_half(table_));
  }
  table_.emplace(newest_guid_, newest_);
  has_newest_ = false;
}

void OpenSpans::close_if_described(Guid guid, OpenSpan& span) {
  const bool is_execution = span.type == Term::execution;
  const bool is_described = is_execution ? span.has_owner : span.type == Term::inference || span.has_name;
  if (!is_described) return;
  const bool is_in_order = span.interval.start_ns <= span.interval.end_ns;
  if (is_in_order && span.type == Term::inference)
    close_inference(guid, span);
  else if (!is_in_order || !is_execution)
    close(guid, span);
  else if (span.has_parent)
    add_execution(span.owner, span.parent, span.interval);
  else
    add_orphan(span.owner, span.interval);
  forget(guid);
}

void OpenSpans::close(Guid guid, OpenSpan& span) {
  if (span.type == Term::execution) figures_.count_stray_executions(1);
  Interval& interval = span.interval;
  if (interval.end_ns < interval.start_ns && span.ends_guessed) std::swap(interval.start_ns, interval.end_ns);
  if (interval.end_ns < interval.start_ns) {
    findings_.add_loss({Code::end_before_start, findings_.packet_offset(), "end of an " + noun_of(span),
                        fmt::format("{} for GUID {}", interval.end_ns, guid),
                        fmt::format("at least its start, {}", interval.start_ns)},
                       {figures_of(span)});
  } else if (span.type == Term::inference) {
    close_inference(guid, span);
  } else if (span.type != Term::execution) {
    close_other(span);
  } else if (span.has_owner) {
    workloads_.add_execution(span.owner, interval, 0);
  } else {
    workloads_.add_unattributed(span.offset, fmt::format("none for GUID {}", guid), 1);
  }
}

void OpenSpans::enter_parent(Guid parent, std::uint64_t start_ns) {
  leave_parent();
  parent_network_ = 0;
  parent_number_ = 0;
  if (OpenSpan* open = find(parent)) {
    open->has_child = true;
    parent_network_ = open->type == Term::inference ? static_cast<TimelineFigures::Index>(open->owner) : 0;
    parent_number_ = open->interval.inference;
  } else if (const auto closed = std::ranges::find(closed_, parent, &ClosedInference::guid); closed != closed_.end()) {
    if (!closed->has_child) figures_.count_bare_inferences(closed->network, -1);
    closed->has_child = true;
    check_asynchronous(*closed, start_ns);
    parent_network_ = closed->network;
    parent_number_ = closed->number;
  } else {
    figures_.count_stray_executions(1);
  }
  parent_ = parent;
}

void OpenSpans::leave_parent() {
  if (!parent_) return;
  const Guid parent = *parent_;
  const protocol::Extent children = std::exchange(children_, {});
  parent_.reset();
  if (OpenSpan* open = find(parent)) return open->children.include(children);
  const auto closed = std::ranges::find(closed_, parent, &ClosedInference::guid);
  if (closed != closed_.end() && !closed->is_asynchronous)
    clocks_.check_inside(children, {closed->start_ns, closed->end_ns});
}

void OpenSpans::add_orphan(Guid workload, const Interval& execution) {
  if (orphans_.count == 0) orphans_.age = clock_;
  ++orphans_.count;
  orphans_.extent.include({execution.start_ns, execution.end_ns});
  if (!workloads_.has_own_clock(workload)) orphans_.on_host_clock.include({execution.start_ns, execution.end_ns});
  clocks_.check_length("a layer", execution.end_ns - execution.start_ns);
  figures_.count_stray_executions(1);
  workloads_.add_execution(workload, execution, 0);
}

bool OpenSpans::adopt_orphans(Guid inference, const OpenSpan& span) {
  const Orphans orphans = std::exchange(orphans_, {});
  const bool is_alone = table_.size() + (has_newest_ ? 1 : 0) == 1 && find(inference) != nullptr;
  if (orphans.count == 0 || !is_alone) return false;
  const protocol::Extent extent{span.interval.start_ns, span.interval.end_ns};
  // Arm NN's orphans are what lost packets leave, and can be of any inference.
  if (orphans.age > span.age && model_.stream.release.empty()) clocks_.check_inside(orphans.on_host_clock, extent);
  if (orphans.extent.start_ns < extent.start_ns || orphans.extent.end_ns > extent.end_ns) return false;
  figures_.count_stray_executions(-orphans.count);
  return true;
}

void OpenSpans::close_inference(Guid guid, const OpenSpan& span) {
  if (parent_ == guid) leave_parent();
  const bool adopted = adopt_orphans(guid, span);
  const bool has_child = adopted || span.has_child;
  if (closed_.size() == most_closed) closed_.pop_back();
  ClosedInference& closed = closed_.emplace_front();
  closed = {guid,
            span.interval.end_ns,
            static_cast<TimelineFigures::Index>(span.owner),
            span.interval.inference,
            span.interval.start_ns,
            has_child};
  if (!has_child) figures_.count_bare_inferences(closed.network, 1);
  model_.note_thread(span.interval.thread);
  figures_.add_inference(closed.network, span.interval);
  // Only Arm NN's threads can send the layers of an asynchronous inference before its end.
  if (span.children.end_ns != 0 && !model_.stream.release.empty()) check_asynchronous(closed, span.children.start_ns);
  if (!closed.is_asynchronous) clocks_.check_inside(span.children, {closed.start_ns, closed.end_ns});
  clocks_.check_inference({closed.start_ns, closed.end_ns});
}

bool OpenSpans::lacks_network(Guid inference) const {
  const auto closed = std::ranges::find(closed_, inference, &ClosedInference::guid);
  return closed != closed_.end() && closed->network == 0;
}

void OpenSpans::give_network(Guid inference, TimelineFigures::Index network) {
  ClosedInference& closed = *std::ranges::find(closed_, inference, &ClosedInference::guid);
  closed.network = network;
  if (!closed.has_child) figures_.count_bare_inferences(network, 1);
  closed.number = figures_.begin_inference(network);
  figures_.attribute_inference(network, {closed.start_ns, closed.end_ns, 0, closed.number});
}

void OpenSpans::check_asynchronous(ClosedInference& inference, std::uint64_t child_start_ns) {
  // Work that was handed over starts soon. A longer way is a clock's offset.
  const std::uint64_t longest_wait_ns = model_.stream.release.empty() ? 1'000'000'000 : protocol::longest_head_start_ns;
  if (child_start_ns <= inference.end_ns || child_start_ns - inference.end_ns > longest_wait_ns) return;
  inference.is_asynchronous = true;
  const bool is_first = figures_.mark_asynchronous(inference.network);
  if (!is_first) return;
  findings_.add({Code::asynchronous_inference, findings_.packet_offset(), "start of a layer",
                 std::to_string(child_start_ns),
                 fmt::format("at most the end of its inference, {}", inference.end_ns)});
  findings_.add_gap({Figures::inference_times, "inferences end before their layers start (asynchronous-inference)"});
  findings_.add_gap({Figures::counters,
                     "Arm NN does not count asynchronous inferences (asynchronous-inference)",
                     {{"Inferences run", "ArmNN_Runtime"}}});
}

void OpenSpans::close_other(const OpenSpan& span) {
  const std::string_view name = span.has_name ? label_table_.text(span.name) : "(unnamed)";
  const std::string_view kind = without_serial_number(name);
  const Interval& interval = span.interval;
  model_.note_thread(interval.thread);
  clocks_.check_length("a span", interval.end_ns - interval.start_ns);
  model::SpanTable& spans = model_.spans();
  // A timeline names its entities one by one, and not with a running number for each request.
  spans.names().most_alike = limit_;
  const model::Place place{model::Span::Kind::other, interval.thread};
  spans.add(spans.find(kind, place), place, {interval.start_ns, interval.end_ns});
  if (kind.size() != name.size()) label_table_.use(span.name);
}

void OpenSpans::give_up(const std::vector<Guid>& guids) {
  for (const Guid guid : guids) {
    OpenSpan& span = table_.at(guid);
    const auto missing = [&](Code code, const std::string& end) {
      return protocol::Problem{code, span.offset, end + " of an " + noun_of(span),
                               "missing for GUID " + std::to_string(guid), "one event"};
    };
    if (span.has_start && span.has_end) {
      close(guid, span);
    } else if (span.has_end) {
      // A span whose type was lost as well is most likely an execution.
      findings_.add_loss(missing(Code::timeline_loss, "start"),
                         {figures_of(span), span.type == Term::undeclared ? Figures::layers : figures_of(span)});
    } else if (has_begun(span)) {
      figures_.count_unfinished();
      findings_.add_earlier(missing(Code::unfinished_span, "end"));
    }
    table_.erase(guid);
  }
}

void OpenSpans::close_all() {
  leave_parent();
  if (has_newest_) table_.emplace(newest_guid_, newest_);
  has_newest_ = false;
  give_up(oldest_first(table_, table_.size()));
}

}  // namespace gatord::ingest
