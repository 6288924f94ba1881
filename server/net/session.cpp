#include "server/net/session.hpp"

#include <utility>

#include <fmt/format.h>

#include "server/script/parser.hpp"
#include "support/text/text.hpp"

namespace gatord::net {
namespace {

using protocol::Code;
using protocol::Severity;
using Detail = model::AgentModel::Detail;

/// Series with full history, before an agent's series get fewer points each.
constexpr std::size_t series_with_full_history = 48;

}  // namespace

std::shared_ptr<const mock::Agent> with_warmup(mock::Agent agent, std::uint32_t warmup) {
  agent.warmup = warmup;
  return std::make_shared<const mock::Agent>(std::move(agent));
}

void SessionContext::log(Severity severity, const std::string& message) const {
  if (!options.log) return;
  try {
    const std::lock_guard lock(log_mutex);
    options.log(severity, message);
  } catch (...) {
    // The host's callback runs on our threads, where an exception would end its process.
    return;
  }
}

std::shared_ptr<const script::Script> SessionContext::script() const {
  const std::lock_guard lock(script_mutex);
  return current_script;
}

void SessionContext::set_script(std::string_view text, std::string_view name) {
  script::Script parsed =
      script::parse_script(text, name, options.gatordmock_syntax ? script::Syntax::gatordmock : script::Syntax::strict);
  parsed.like_gatord = options.like_gatord;
  for (const std::string& warning : parsed.warnings) log(Severity::warning, warning);
  auto replaced = std::make_shared<const script::Script>(std::move(parsed));
  const std::lock_guard lock(script_mutex);
  current_script.swap(replaced);
}

Session::Session(const SessionContext& context, std::string peer, bool keep_history)
    : context_(context),
      script_(context.script()),
      peer_(std::move(peer)),
      observer_(context.monitor != nullptr ? context.monitor->observe(id_) : nullptr),
      model_({.limits = context.options.limits,
              .history_points = keep_history ? context.options.history_points : 0,
              .history_budget = context.options.history_points * series_with_full_history,
              .directories = &context.directories,
              .warmup = script_->longest_warmup}),
      reader_(model_, observer_.get()),
      warmup_(script_->warmup) {}

void Session::receive(protocol::Bytes bytes) {
  if (bytes.empty()) return;
  forget_snapshots();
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

void Session::admit(mock::AgentId id, std::uint32_t process) {
  id_ = id;
  runner_.emplace(*script_, model_, id);
  const protocol::Metadata& metadata = *model_.metadata();
  pid_ = metadata.pid;
  process_ = metadata.process_name;
  // A bridge or a replay speaks for another process, whose clock is not ours.
  if (process != 0 && process == metadata.pid) reader_.connected_at(connected_ns_);
  context_.log(Severity::note, fmt::format("agent {} connected from {}: {}, pid {}", id, peer_,
                                           protocol::excerpt(metadata.process_name), metadata.pid));
  if (!context_.recorder) return;
  recording_ = context_.recorder->open(id, metadata);
  context_.recorder->append(recording_, std::exchange(before_admission_, {}));
}

protocol::Buffer Session::advance(script::Time now) {
  if (!runner_) return {};
  const std::size_t results = runner_->results().size();
  if (!closing_) apply(runner_->advance(now));
  if (runner_->results().size() != results) forget_snapshots();
  for (const std::string& warning : runner_->take_warnings())
    context_.log(Severity::warning, fmt::format("agent {}: {}", id_, warning));
  log_new_findings();
  if (Monitor* monitor = context_.monitor) monitor->on_data(id_, peer_, model_);
  return take_output();
}

script::Time Session::wake_time() const {
  return runner_ && !closing_ ? runner_->wake_time().value_or(script::Time::max()) : script::Time::max();
}

bool Session::lacks_directory(const script::Command& command) {
  const std::lock_guard lock(mutex_);
  return script::lacks_directory(command, model_);
}

support::Failure Session::perform(const script::Command& command) {
  const std::lock_guard lock(mutex_);
  if (const auto* warmup = std::get_if<script::Warmup>(&command)) {
    warmup_ = warmup->inferences;
    if (cached_) cached_ = with_warmup(*cached_, warmup_);
  }
  if (script::lacks_directory(command, model_)) return "no valid counter directory";
  script::Actions actions;
  support::Failure failure = script::perform(command, model_, actions);
  if (!closing_) apply(actions);
  return failure;
}

void Session::apply(const script::Actions& actions) {
  if (actions.acknowledge && !std::exchange(acknowledged_, true)) {
    protocol::Buffer packet;
    protocol::Writer out(packet, model_.stream.order);
    write_empty_packet(out, protocol::PacketKind::acknowledgement);
    send(packet);
  }
  for (const protocol::Buffer& packet : actions.writes) send(packet);
  if (actions.stall) stalled_until_ = support::Clock::now() + *actions.stall;
  if (actions.disconnect) begin_closing();
}

void Session::send(protocol::Bytes packets) {
  if (const std::size_t unsent = unsent_bytes_; unsent > max_unsent_bytes) {
    return report(Code::commands_unread, "unread commands", fmt::format("{} bytes", unsent),
                  fmt::format("at most {}", max_unsent_bytes));
  }
  if (observer_) observer_->on_sent(packets, model_.stream.order);
  protocol::Writer(outgoing_).bytes(packets);
  unsent_bytes_ += packets.size();
}

std::optional<script::Time> Session::pause(script::Time now) {
  if (now < stalled_until_ && !closing_) return stalled_until_;
  if (!recording_ || recording_cut_ || recording_->failed || !context_.recorder->is_behind(*recording_))
    return std::nullopt;
  if (!std::exchange(paused_before_, true)) {
    context_.log(
        Severity::warning,
        fmt::format("agent {}: reading pauses, because the disk is slower than the agent and {} MiB wait to be "
                    "recorded. Arm NN drops what it cannot send meanwhile.",
                    id_, recording::Recorder::max_queued_bytes >> 20));
  }
  return now + std::chrono::milliseconds(1);
}

bool Session::is_large() const {
  // An AWAIT looks at the whole model again and again.
  return model_.size() > (runner_ && runner_->is_awaiting() ? 256 : 4096);
}

void Session::report(Code code, std::string field, std::string seen, std::string allowed) {
  forget_snapshots();
  reader_.report(code, std::move(field), std::move(seen), std::move(allowed));
}

void Session::end(ingest::PipeReader::Ending ending, std::function<void()> flushed) {
  std::unique_lock lock(mutex_);
  forget_snapshots();
  reader_.finish(ending);
  if (recording_) return context_.recorder->close(recording_, recording_cut_, std::move(flushed));
  lock.unlock();
  flushed();
}

mock::Agent Session::describe(Detail detail) const {
  mock::Agent agent = model_.snapshot(detail);
  agent.id = id_;
  agent.source = peer_;
  agent.warmup = warmup_;
  if (recording_ && !(recording_->failed && recording_->error == std::errc::no_such_file_or_directory))
    agent.recording = recording_->path();
  return agent;
}

std::shared_ptr<const mock::Agent> Session::snapshot(Detail detail) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<const mock::Agent>& cached = cached_ || detail == Detail::all ? cached_ : overview_;
  if (!cached) {
    mock::Agent agent = describe(detail);
    agent.connected = true;
    if (runner_) agent.expectations = runner_->results();
    cached = std::make_shared<const mock::Agent>(std::move(agent));
  }
  return cached;
}

std::shared_ptr<const mock::Agent> Session::final_snapshot() {
  const std::lock_guard lock(mutex_);
  if (recording_ && recording_->failed) {
    report(Code::recording_failed, "recording", recording_->error.message(), "a file that can be written");
  }
  log_new_findings();
  mock::Agent agent = describe(Detail::all);
  if (runner_) runner_->finish(agent);
  for (const mock::Expectation& result : agent.expectations) {
    if (!result.passed)
      context_.log(Severity::error,
                   fmt::format("agent {}: line {} failed: {}: saw {}", id_, result.line, result.text, result.seen));
  }
  context_.log(Severity::note,
               fmt::format("agent {} left after {} and {}", id_, support::counted(agent.capture_count, "capture"),
                           support::counted(agent.timeline.inferences.count, "inference")));
  return cached_ = std::make_shared<const mock::Agent>(std::move(agent));
}

void Session::log_new_findings() {
  for (const mock::Finding& finding :
       model_.findings.listed_after(std::exchange(findings_logged_, model_.findings.listed()))) {
    context_.log(finding.info().severity, fmt::format("agent {}: {}: {}", id_, finding.info().name, finding.message()));
  }
}

}  // namespace gatord::net
