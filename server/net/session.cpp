#include "server/net/session.hpp"

#include <utility>

#include <fmt/format.h>

#include "server/script/parser.hpp"
#include "server/verdict/records.hpp"
#include "support/text/text.hpp"

namespace gatord::net {
namespace {

using protocol::Severity;
using Detail = model::AgentModel::Detail;

/// Series with full history, before an agent's series get fewer points each.
constexpr std::size_t series_with_full_history = 48;
constexpr std::size_t most_pending_listed = 100;

}  // namespace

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
  const auto syntax = options.gatordmock_syntax ? script::Syntax::gatordmock : script::Syntax::strict;
  script::Script parsed = script::parse_script(text, name, syntax, options.allow);
  parsed.like_gatord = options.like_gatord;
  for (const std::string& warning : parsed.warnings) log(Severity::warning, warning);
  auto replaced = std::make_shared<const script::Script>(std::move(parsed));
  const std::lock_guard lock(script_mutex);
  // Another file needs agents of its own to pass, and a reload for the log's sake must not ask for that.
  if (current_script && text == script_text) return;
  current_script.swap(replaced);
  script_text = text;
}

Session::Session(const SessionContext& context, std::string peer, bool keep_history)
    : context_(context),
      script_(context.script()),
      peer_(std::move(peer)),
      model_({.limits = context.options.limits,
              .history_points = keep_history ? context.options.history_points : 0,
              .history_budget = context.options.history_points * series_with_full_history,
              .directories = &context.directories,
              .warmup = script_->longest_warmup}) {}

void Session::admit(mock::AgentId id, std::shared_ptr<recording::Recorder::File> recording) {
  id_ = id;
  recording_ = std::move(recording);
  runner_.emplace(*script_, model_, id);
  context_.log(Severity::note, fmt::format("agent {} connected from {}: {}, pid {}", id, peer_,
                                           protocol::excerpt(model_.metadata()->process_name), model_.metadata()->pid));
}

void Session::advance(script::Time now) {
  if (!runner_) return;
  const auto progress = [this] { return std::pair(runner_->results().size(), runner_->lines_reached()); };
  const auto before = progress();
  if (!closing_) add_actions(runner_->advance(now));
  if (progress() != before) forget_snapshots();
  for (const std::string& warning : runner_->take_warnings())
    context_.log(Severity::warning, fmt::format("agent {}: {}", id_, warning));
  log_new_findings();
  if (Monitor* monitor = context_.monitor) monitor->on_data(id_, peer_, model_);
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
  if (script::lacks_directory(command, model_)) return "no valid counter directory";
  script::Actions actions;
  support::Failure failure = script::perform(command, model_, actions);
  if (!closing_) add_actions(std::move(actions));
  return failure;
}

void Session::add_actions(script::Actions actions) {
  if (actions.disconnect) begin_closing();
  if (actions.acknowledge || !actions.writes.empty() || actions.stall) actions_.push_back(std::move(actions));
}

bool Session::is_large() const {
  // An AWAIT looks at the whole model again and again.
  return model_.size() > (runner_ && runner_->is_awaiting() ? 256 : 4096);
}

mock::Agent Session::describe(Detail detail) const {
  mock::Agent agent = model_.snapshot(detail);
  agent.id = id_;
  agent.source = peer_;
  agent.warmup = runner_->plan().warmup();
  if (recording_ && !(recording_->failed && recording_->error == std::errc::no_such_file_or_directory))
    agent.recording = recording_->path();
  return agent;
}

ledger::Record Session::record(Detail detail) {
  const std::lock_guard lock(mutex_);
  ledger::Record& cached = cached_.agent || detail == Detail::all ? cached_ : overview_;
  if (!cached.agent) {
    mock::Agent agent = describe(detail);
    agent.connected = true;
    runner_->describe(agent, detail == Detail::all ? most_pending_listed : 0);
    cached = verdict::record_of(std::move(agent), script_);
  }
  return cached;
}

ledger::Record Session::final_record() {
  const std::lock_guard lock(mutex_);
  if (model_.speaks() == mock::Protocol::annotate) model_.finish();
  log_new_findings();
  mock::Agent agent = describe(Detail::all);
  runner_->finish(agent);
  cached_ = verdict::record_of(std::move(agent), script_);
  return cached_;
}

void Session::log_new_findings() {
  for (const mock::Finding& finding :
       model_.findings.listed_after(std::exchange(findings_logged_, model_.findings.listed()))) {
    context_.log(finding.info().severity, fmt::format("agent {}: {}: {}", id_, finding.info().name, finding.message()));
  }
}

}  // namespace gatord::net
