#include "server/ingest/pipe/timeline/open_spans.hpp"

#include <utility>

#include <fmt/format.h>

namespace gatord::ingest {
namespace {

using protocol::Code;

std::string noun_of(const OpenSpan& span) {
  return span.type == Term::inference ? "inference" : span.type == Term::execution ? "execution" : "entity";
}

}  // namespace

OpenSpan& OpenSpans::open(Guid guid) {
  if (has_newest_) shelve_newest();
  has_newest_ = true;
  newest_guid_ = guid;
  newest_ = {.age = ++clock_, .offset = findings_.packet_offset()};
  return newest_;
}

void OpenSpans::shelve_newest() {
  if (table_.size() >= limit_) {
    findings_.add({Code::timeline_limit, findings_.packet_offset(), "open entities", "one more",
                   fmt::format("at most {}", limit_)});
    give_up(older_half(table_));
  }
  table_.emplace(newest_guid_, newest_);
  has_newest_ = false;
}

void OpenSpans::close(Guid guid, OpenSpan& span) {
  Interval& interval = span.interval;
  if (interval.end_ns < interval.start_ns && span.ends_guessed) std::swap(interval.start_ns, interval.end_ns);
  if (interval.end_ns < interval.start_ns) {
    findings_.add({Code::end_before_start, findings_.packet_offset(), "end of an " + noun_of(span),
                   fmt::format("{} for GUID {}", interval.end_ns, guid),
                   fmt::format("at least its start, {}", interval.start_ns)});
  } else if (span.type == Term::inference) {
    figures_.add_inference(static_cast<TimelineFigures::Index>(span.owner), interval);
  } else if (span.type != Term::execution) {
    figures_.add_other_span(span.has_name ? label_table_.text(span.name) : "(unnamed)", interval);
  } else if (span.has_owner) {
    workloads_.add_execution(span.owner, interval);
  } else {
    workloads_.add_unattributed(span.offset, fmt::format("none for GUID {}", guid), 1);
  }
}

void OpenSpans::give_up(const std::vector<Guid>& guids) {
  for (const Guid guid : guids) {
    OpenSpan& span = table_.at(guid);
    const auto report = [&](Code code, const std::string& end) {
      findings_.add_earlier({code, span.offset, end + " of an " + noun_of(span),
                             "missing for GUID " + std::to_string(guid), "one event"});
    };
    if (span.has_start && span.has_end) {
      close(guid, span);
    } else if (span.has_end) {
      report(Code::timeline_loss, "start");
    } else if (span.has_start || span.type == Term::inference || span.type == Term::execution) {
      figures_.count_unfinished();
      report(Code::unfinished_span, "end");
    }
    table_.erase(guid);
  }
}

void OpenSpans::close_all() {
  if (std::exchange(has_newest_, false)) table_.emplace(newest_guid_, newest_);
  give_up(oldest_first(table_, table_.size()));
}

}  // namespace gatord::ingest
