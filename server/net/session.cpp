#include "server/net/session.hpp"

#include <utility>

#include <fmt/format.h>

#include "support/text/text.hpp"

namespace gatord::net {
namespace {

using protocol::Code;
using protocol::Severity;

/// Series with full history, before an agent's series get fewer points each.
constexpr std::size_t series_with_full_history = 48;

}  // namespace

Session::Session(const SessionContext& context, std::string peer, bool keep_history)
    : context_(context),
      peer_(std::move(peer)),
      observer_(context.monitor != nullptr ? context.monitor->observe(id_) : nullptr),
      model_({.limits = context.options.limits,
              .history_points = keep_history ? context.options.history_points : 0,
              .history_budget = context.options.history_points * series_with_full_history}),
      reader_(model_, observer_.get()) {}

void Session::receive(protocol::Bytes bytes) {
  cached_.reset();
  if (!context_.recorder || recording_cut_) {
    reader_.feed(bytes);
    return;
  }

  const std::uint64_t limit = context_.options.limits.max_recording;
  const protocol::Bytes recorded = bytes.first(std::min<std::uint64_t>(bytes.size(), limit - model_.stream.bytes));
  if (recording_)
    context_.recorder->append(recording_, recorded);
  else
    protocol::Writer(before_admission_).bytes(recorded);
  reader_.feed(recorded);
  if (recorded.size() == bytes.size()) return;

  recording_cut_ = reader_.whole_bytes();
  report(Code::recording_limit, "recording size", fmt::format("more than {} bytes", limit),
         fmt::format("at most {}", limit));
  reader_.feed(bytes.subspan(recorded.size()));
}

void Session::admit(mock::AgentId id) {
  id_ = id;
  runner_.emplace(context_.script, model_, id);
  const protocol::Metadata& metadata = *model_.metadata();
  context_.log(Severity::note, fmt::format("agent {} connected from {}: {}, pid {}", id, peer_,
                                           protocol::excerpt(metadata.process_name), metadata.pid));
  if (!context_.recorder) return;
  recording_ = context_.recorder->open(id, metadata);
  context_.recorder->append(recording_, std::exchange(before_admission_, {}));
}

script::Actions Session::advance(script::Time now, bool closing) {
  if (!runner_) return {};
  cached_.reset();
  script::Actions actions = closing ? script::Actions() : runner_->advance(now);
  for (const std::string& warning : runner_->take_warnings())
    context_.log(Severity::warning, fmt::format("agent {}: {}", id_, warning));
  log_new_findings();
  if (Monitor* monitor = context_.monitor) monitor->on_data(id_, peer_, model_);
  return actions;
}

bool Session::must_pause() {
  if (!recording_ || recording_cut_ || recording_->failed || !context_.recorder->full()) return false;
  if (!std::exchange(paused_before_, true)) {
    context_.log(
        Severity::warning,
        fmt::format("agent {}: reading pauses, because the disk is slower than the agent and {} MiB wait to be "
                    "recorded. Arm NN drops what it cannot send meanwhile.",
                    id_, recording::Recorder::max_queued_bytes >> 20));
  }
  return true;
}

void Session::report(Code code, std::string field, std::string seen, std::string allowed) {
  cached_.reset();
  reader_.report(code, std::move(field), std::move(seen), std::move(allowed));
}

void Session::end(ingest::PipeReader::Ending ending, std::function<void()> flushed) {
  cached_.reset();
  reader_.finish(ending);
  if (recording_)
    context_.recorder->close(recording_, recording_cut_, std::move(flushed));
  else
    flushed();
}

mock::Agent Session::describe() const {
  mock::Agent agent = model_.snapshot();
  agent.id = id_;
  agent.source = peer_;
  if (recording_ && !(recording_->failed && recording_->error == std::errc::no_such_file_or_directory))
    agent.recording = recording_->path;
  return agent;
}

std::shared_ptr<const mock::Agent> Session::snapshot() {
  if (!cached_) {
    mock::Agent agent = describe();
    agent.connected = true;
    if (runner_) agent.expectations = runner_->results();
    cached_ = std::make_shared<const mock::Agent>(std::move(agent));
  }
  return cached_;
}

std::shared_ptr<const mock::Agent> Session::final_snapshot() {
  if (recording_ && recording_->failed) {
    report(Code::recording_failed, "recording", recording_->error.message(), "a file that can be written");
  }
  log_new_findings();
  mock::Agent agent = describe();
  if (runner_) runner_->finish(agent);
  for (const mock::Expectation& result : agent.expectations) {
    if (!result.passed)
      context_.log(Severity::error,
                   fmt::format("agent {}: line {} failed: {}: saw {}", id_, result.line, result.text, result.seen));
  }
  context_.log(Severity::note,
               fmt::format("agent {} left after {} and {}", id_, support::counted(agent.capture_count, "capture"),
                           support::counted(agent.timeline.inferences.count, "inference")));
  return std::make_shared<const mock::Agent>(std::move(agent));
}

void Session::log_new_findings() {
  for (const mock::Finding& finding :
       model_.findings.listed_after(std::exchange(findings_logged_, model_.findings.listed()))) {
    context_.log(finding.info().severity, fmt::format("agent {}: {}: {}", id_, finding.info().name, finding.message()));
  }
}

}  // namespace gatord::net
