#include "server/report/machine/json.hpp"

#include <algorithm>

#include "server/model/unselected.hpp"
#include "server/model/verdict_json.hpp"
#include "server/report/machine/json_figures.hpp"
#include "server/report/machine/json_tables.hpp"

namespace gatord::report {
namespace {

using mock::Agent;
using support::JsonWriter;

constexpr int format_version = 1;

void write_finding(JsonWriter& json, const mock::Finding& finding) {
  json.field("severity", name_of(finding.info().severity));
  json.field("code", finding.info().name);
  json.field("offset", finding.packet_offset);
  json.field("count", finding.count);
  json.field("message", finding.message());
  json.field("field", finding.problem.field);
  json.field("field_offset", finding.problem.offset);
  json.field("seen", finding.problem.seen);
  json.field("allowed", finding.problem.allowed);
  json.field("advice", finding.info().advice);
}

void write_expectation(JsonWriter& json, const mock::Expectation& expectation) {
  json.field("agent", expectation.agent);
  json.field("line", expectation.line);
  json.field("text", expectation.text);
  json.field("passed", expectation.passed);
  json.field("expected", expectation.expected);
  json.field("seen", expectation.seen);
}

void write_gatord(JsonWriter& json, const mock::GatordVerdict& verdict) {
  json.key("gatord").open_object();
  json.field("accepts", verdict.accepts);
  if (verdict.accepts)
    json.field("offset", nullptr);
  else
    json.field("offset", verdict.offset);
  json.field("reason", verdict.reason);
  json.objects("losses", verdict.losses, [&](const mock::GatordVerdict::Loss& loss) {
    json.field("code", loss.code);
    json.field("message", loss.message);
  });
  json.close();
}

void write_annotations(JsonWriter& json, const Agent& agent) {
  json.field("threads", agent.annotations.threads);
  write_spans(json, agent);
  write_markers(json, agent.annotations);
  json.field("visual_count", agent.annotations.visual_count);
  json.objects("visuals", agent.annotations.visuals, [&](const mock::Visual& visual) {
    json.field("timestamp_ns", visual.timestamp_ns);
    json.field("text", visual.text);
    json.field("bytes", visual.bytes);
  });
}

void write_preload(JsonWriter& json, const model::PreloadFigures& figures) {
  json.key("preload").open_object();
  json.field("runtimes", figures.runtimes);
  json.field("only_watched", figures.only_watched);
  json.field("turned_profiling_on", figures.turned_profiling_on);
  json.field("turned_timeline_on", figures.turned_timeline_on);
  json.field("turned_file_only_off", figures.turned_file_only_off);
  json.field("dropped_packets", figures.dropped_packets);
  json.field("finished_runtimes", figures.finished_runtimes);
  json.field("waits", figures.waits);
  json.field("waited_ns", figures.waited_ns);
  json.field("longest_wait_ns", figures.longest_wait_ns);
  json.close();
}

void write_agent(JsonWriter& json, const Agent& agent, bool with_history) {
  json.field("id", agent.id);
  json.field("protocol", name_of(agent.speaks));
  json.fields("labels", agent.labels);
  json.field("byte_order", name_of(agent.byte_order));
  write_metadata(json, agent.metadata);
  json.field("release", agent.release);
  json.field("dialect", agent.dialect);
  if (is_untimed(agent.metadata)) json.field("untimed", true);
  write_directory(json, *agent.directory);
  if (agent.selection) {
    json.key("selection").open_object();
    json.field("period_us", agent.selection->period_us);
    json.values("uids", agent.selection->uids);
    json.close();
  } else {
    json.field("selection", nullptr);
  }
  json.field("bytes", agent.bytes);
  json.field("packets", agent.packets);
  json.field("capture_count", agent.capture_count);
  json.objects("series", agent.series, [&](const mock::Series& series) {
    write_series(json, series);
    if (with_history) write_history(json, series);
  });
  if (const std::vector<model::Unselected> unselected = model::beyond_set_limits(agent); !unselected.empty()) {
    json.objects("not_selected", unselected, [&](const model::Unselected& counter) {
      json.field("uid", counter.names.uid);
      json.field("name", counter.names.name);
      json.field("category", counter.names.category);
      json.field("reason", counter.reason);
    });
  }
  write_jobs(json, agent);
  write_timeline(json, agent, with_history);
  if (agent.preparation) {
    write_timing_object(json, "optimizing", agent.preparation->optimizing);
    write_timing_object(json, "loading", agent.preparation->loading);
  }
  json.objects("findings", agent.findings, [&](const mock::Finding& finding) { write_finding(json, finding); });
  json.field("findings_dropped", agent.findings_dropped);
  if (agent.speaks == mock::Protocol::pipe) write_gatord(json, agent.gatord);
  if (agent.captured != mock::Captured::no) json.field("captured", true);
  if (agent.speaks == mock::Protocol::annotate) write_annotations(json, agent);
  if (const std::vector<std::string> remarks = model::remarks_on(agent); !remarks.empty())
    json.values("remarks", remarks);
  json.objects("gaps", agent.gaps, [&](const mock::Gap& gap) {
    json.field("figures", name_of(gap.figures));
    json.field("subject", gap.subject());
    json.field("reason", gap.reason);
  });
}

void write_server_totals(JsonWriter& json, const mock::Snapshot& snapshot) {
  json.field("agents_dropped", snapshot.agents_dropped);
  json.field("failed_agents_dropped", snapshot.failed_agents_dropped);
  json.field("agents_lost", snapshot.agents_lost);
  json.field("rejected", snapshot.rejected);
  json.objects("recent_rejections", snapshot.recent_rejections, [&](const mock::Rejection& rejection) {
    json.field("peer", rejection.peer);
    json.field("reason", rejection.reason);
    json.field("fails_verdict", rejection.was_agent && !rejection.is_allowed);
    if (rejection.was_agent) json.field("id", rejection.id);
  });
}

void write_connection(JsonWriter& json, const Agent& agent) {
  json.field("source", agent.source);
  json.field("recording", agent.recording);
  json.field("session", agent.session);
  json.field("connected", agent.connected);
  model::write_verdict(json, agent.verdict);
  json.values("allowed", agent.allowed);
  json.field("errors", agent.errors);
  json.field("warnings", agent.warnings);
  json.field("expectation_count", agent.expectations.size());
  json.field("pending_count", agent.pending_count);
}

void write_lines(JsonWriter& json, std::string_view key, const std::vector<mock::UnreachedLine>& lines) {
  json.objects(key, lines, [&](const mock::UnreachedLine& line) {
    json.field("line", line.line);
    json.field("text", line.text);
  });
}

}  // namespace

ReportParts::ReportParts(mock::Snapshot snapshot, model::Remarks remarks)
    : snapshot_(std::move(snapshot)),
      remarks_(std::move(remarks)),
      json_([this](std::string_view part) { (*sink_)(part); }, 6) {}

void ReportParts::write_head() {
  JsonWriter& json = json_;
  json.open_object();
  json.field("format", format_version);
  model::write_verdict(json, snapshot_.verdict);
  const std::vector<mock::Reason>& reasons = snapshot_.verdict.reasons;
  const auto failure = std::ranges::find(reasons, mock::Reason::run_failed, &mock::Reason::code);
  if (failure != reasons.end() && failure->state == mock::State::failed) json.field("failure", failure->message);
  if (!remarks_.advice.empty()) json.values("advice", remarks_.advice);
  if (remarks_.preload) write_preload(json, *remarks_.preload);
  if (const auto& memory = snapshot_.program_memory) {
    json.key("program").open_object();
    json.field(memory->is_lower_bound ? "memory_bytes_at_least" : "memory_bytes", memory->bytes);
    json.close();
  }
  json.key("agents").open_array();
}

bool ReportParts::write_next(const support::Sink& sink) {
  if (std::exchange(sink_, &sink) == nullptr) write_head();
  JsonWriter& json = json_;
  if (next_ < snapshot_.agents.size()) {
    json.open_object();
    write_agent(json, *snapshot_.agents[next_++], false);
    json.close();
    return true;
  }
  json.close();
  write_expectations(json, snapshot_);
  json.key("unreached").open_array();
  for (const auto& agent : snapshot_.agents) {
    for (const mock::UnreachedLine& line : agent->unreached) {
      json.open_object();
      json.field("agent", agent->id);
      json.field("line", line.line);
      json.field("text", line.text);
      json.close();
    }
  }
  json.close();
  write_server_totals(json, snapshot_);
  json.close();
  return false;
}

void write_report(const mock::Snapshot& snapshot, const support::Sink& sink, const model::Remarks& remarks) {
  for (ReportParts parts(snapshot, remarks); parts.write_next(sink);) {
  }
}

void write_expectations(JsonWriter& json, const mock::Snapshot& snapshot) {
  std::vector<const mock::Expectation*> expectations;
  for (const auto* of_run : {&snapshot.unjudged, &snapshot.agent_counts}) {
    for (const mock::Expectation& expectation : *of_run) expectations.push_back(&expectation);
  }
  for (const auto& agent : snapshot.agents) {
    for (const mock::Expectation& expectation : agent->expectations) expectations.push_back(&expectation);
  }
  json.objects("expectations", expectations,
               [&](const mock::Expectation* expectation) { write_expectation(json, *expectation); });
}

void write_agent_list(JsonWriter& json, const mock::Snapshot& snapshot) {
  model::write_verdict(json, snapshot.verdict);
  json.field("connected", snapshot.connected());
  json.field("left", snapshot.left());
  json.field("bytes", snapshot.bytes);
  write_server_totals(json, snapshot);
  json.objects("unjudged", snapshot.unjudged,
               [&](const mock::Expectation& expectation) { write_expectation(json, expectation); });
  json.objects("agent_counts", snapshot.agent_counts,
               [&](const mock::Expectation& expectation) { write_expectation(json, expectation); });
  json.objects("agents", snapshot.agents, [&](const auto& agent) {
    json.field("id", agent->id);
    json.field("protocol", name_of(agent->speaks));
    json.field("process_name", agent->metadata.process_name);
    json.field("pid", agent->metadata.pid);
    json.field("release", agent->release);
    json.fields("labels", agent->labels);
    write_connection(json, *agent);
    json.field("bytes", agent->bytes);
    json.field("capture_count", agent->capture_count);
    json.field("inferences", agent->timeline.inferences.count);
    json.field("gatord_accepts", agent->gatord.accepts);
    json.key("finding_codes").open_array();
    for (const mock::Finding& finding : agent->findings) json.value(finding.info().name);
    json.close();
  });
}

void write_agent_details(JsonWriter& json, const Agent& agent) {
  write_agent(json, agent, true);
  write_connection(json, agent);
  json.field("open_spans", agent.timeline.open_spans);
  write_tables(json, agent);
  write_lines(json, "pending", agent.pending);
  write_lines(json, "unreached", agent.unreached);
  json.objects("expectations", agent.expectations,
               [&](const mock::Expectation& expectation) { write_expectation(json, expectation); });
}

}  // namespace gatord::report
