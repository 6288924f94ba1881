#include "server/live/live_agent.hpp"

#include <boost/asio/post.hpp>
#include <fmt/format.h>

#include "server/verdict/records.hpp"
#include "support/text/text.hpp"

namespace gatord::live {
namespace {

namespace asio = boost::asio;
using protocol::Severity;

/// Series with full history, before an agent's series get fewer points each.
constexpr std::size_t series_with_full_history = 48;
constexpr std::size_t most_pending_listed = 100;

std::unique_ptr<AgentRecord> record_for(Context& context, const LiveAgent::Setup& setup) {
  if (!context.recorder) return nullptr;
  return std::make_unique<AgentRecord>(context, setup.origin, setup.peer, setup.labels, setup.metadata);
}

}  // namespace

LiveAgent::LiveAgent(Context& context, const Setup& setup)
    : context_(context),
      id_(setup.id),
      speaks_(setup.speaks),
      peer_(setup.peer),
      origin_(setup.origin),
      labels_(setup.labels),
      is_local_(setup.is_local),
      script_(context.script_of(*origin_)),
      run_record_(record_for(context, setup)),
      recording_(run_record_ ? run_record_->open(id_, speaks_) : nullptr),
      // As a continuation, a strand with further jobs stays on its thread and wakes no other.
      strand_(asio::require(context.decoders.get_executor(), asio::execution::relationship_t::continuation)),
      model_({.limits = context.options.limits,
              .history_points = setup.keeps_history ? context.options.history_points : 0,
              .history_budget = context.options.history_points * series_with_full_history,
              .directories = &context.directories,
              .warmup = script_->longest_warmup,
              .declared_counters = origin_->facts.declared_counters}),
      timer_(context.reader) {
  context_.log(Severity::note, fmt::format("agent {} connected from {}: {}, pid {}", id_, peer_,
                                           protocol::excerpt(setup.metadata.process_name), setup.metadata.pid));
  model_.stream.needs_whole_timeline = script_->capture_counters.has_value();
  if (setup.speaks == mock::Protocol::pipe) return;
  model_.set_metadata(setup.metadata);
  model_.annotations.is_gator_py = setup.is_gator_py;
  process_ = std::make_unique<ingest::AnnotatingProcess>(model_);
}

template <class Job>
bool LiveAgent::change(Job job) {
  const support::Lock lock(mutex_);
  if (is_final_) return false;
  // The job takes the outdated records along, because freeing a large one would hold up the reader.
  asio::post(strand_, [self = shared_from_this(), job = std::move(job), outdated = std::move(published_)]() mutable {
    job();
    self->advance();
  });
  published_ = {};
  return true;
}

void LiveAgent::open(StreamId stream, Stream::Setup setup, protocol::Bytes bytes, std::shared_ptr<const void> owner) {
  change([this, stream, setup = std::move(setup), bytes, owner = std::move(owner)] {
    ++streams_opened_;
    const bool has_folder = recording_ && speaks_ == mock::Protocol::annotate;
    const Recording file = has_folder ? recording::Recorder::open_in(recording_, streams_opened_) : recording_;
    streams_.try_emplace(stream, context_, id_, model_, process_.get(), file, setup);
    streams_.at(stream).receive(bytes, owner);
  });
}

void LiveAgent::receive(StreamId stream, protocol::Bytes bytes, std::shared_ptr<const void> owner) {
  change([this, stream, bytes, owner = std::move(owner)]() mutable {
    streams_.at(stream).receive(bytes, std::move(owner));
  });
}

void LiveAgent::receive_from(StreamId id, std::function<protocol::Bytes()> source, Done on_done) {
  change([this, id, source = std::move(source), on_done = std::move(on_done)] {
    Stream& stream = streams_.at(id);
    while (!stream.is_recording_behind()) {
      const protocol::Bytes bytes = source();
      if (bytes.empty()) break;
      stream.receive(bytes, nullptr);
      advance();
    }
    on_done();
  });
}

void LiveAgent::cut_after_packet(StreamId stream, Done on_whole) {
  change([this, stream, on_whole = std::move(on_whole)] { streams_.at(stream).cut_after_packet(on_whole); });
}

void LiveAgent::close(StreamId stream, Ending ending, Done on_recorded) {
  const auto forget_stream = [self = shared_from_this(), stream, on_recorded = std::move(on_recorded)] {
    self->change([agent = self.get(), stream, on_recorded] {
      agent->streams_.at(stream).report_failed_recording();
      agent->streams_.erase(stream);
      on_recorded();
    });
  };
  change([this, stream, ending, forget_stream] {
    if (speaks_ == mock::Protocol::pipe) runs_commands_ = false;
    if (run_record_) run_record_->note_end_of_stream(ending);
    streams_.at(stream).finish(ending, forget_stream);
  });
}

void LiveAgent::stop_commands() {
  change([this] { runs_commands_ = false; });
}

void LiveAgent::report_cut() {
  change([this] {
    model_.findings.add_loss(ingest::cut_by_stop(0));
    if (run_record_) run_record_->note_end_of_stream({ingest::Ending::by_stop});
  });
}

std::future<support::Failure> LiveAgent::perform(script::Command command) {
  static constexpr const char* has_left = "its connection has ended";
  const auto result = std::make_shared<std::promise<support::Failure>>();
  std::future<support::Failure> answer = result->get_future();
  const bool is_posted = change([this, command = std::move(command), result] {
    if (!runs_commands_) return result->set_value(has_left);
    if (script::lacks_directory(command, model_)) return result->set_value("no valid counter directory");
    script::Actions actions;
    support::Failure failure = script::perform(command, model_, actions);
    carry_out(actions, support::Clock::now());
    result->set_value(std::move(failure));
  });
  if (!is_posted) result->set_value(has_left);
  return answer;
}

void LiveAgent::advance() {
  if (model_.metadata() == nullptr) return;
  if (!runner_) runner_.emplace(*script_, model_, id_);
  if (is_local_) thread_namer_.update(model_, support::Clock::now());
  if (runs_commands_) run_commands();
  log_new_findings();
  if (context_.monitor != nullptr) context_.monitor->on_data(id_, peer_, labels_, model_);
  context_.changes.announce();
}

void LiveAgent::run_commands() {
  const script::Time now = support::Clock::now();
  carry_out(runner_->advance(now), now);
  for (const std::string& warning : runner_->take_warnings())
    context_.log(Severity::warning, fmt::format("agent {}: {}", id_, warning));
  if (const std::optional<script::Time> time = runner_->wake_time()) wake_at(*time);
}

void LiveAgent::carry_out(const script::Actions& actions, script::Time now) {
  if (actions.disconnect) runs_commands_ = false;
  if (speaks_ == mock::Protocol::pipe) streams_.begin()->second.carry_out(actions, now);
}

void LiveAgent::wake_at(script::Time time) {
  if (time == wake_time_) return;
  wake_time_ = time;
  timer_.expires_at(time);
  timer_.async_wait([weak = weak_from_this()](boost::system::error_code cancelled) {
    const std::shared_ptr<LiveAgent> self = weak.lock();
    if (self && !cancelled) self->change([] {});
  });
}

std::shared_future<ledger::Record> LiveAgent::record(Detail detail) {
  const support::Lock lock(mutex_);
  const bool is_full = published_.full.valid() || detail == Detail::all;
  std::shared_future<ledger::Record>& published = is_full ? published_.full : published_.overview;
  if (published.valid()) return published;
  std::promise<ledger::Record> result;
  published = result.get_future();
  asio::post(strand_, [self = shared_from_this(), detail, result = std::move(result)]() mutable {
    result.set_value(self->live_record(detail));
  });
  return published;
}

ledger::Record LiveAgent::live_record(Detail detail) const {
  mock::Agent agent = describe(detail);
  agent.connected = true;
  runner_->describe(agent, detail == Detail::all ? most_pending_listed : 0);
  return verdict::record_of(std::move(agent), script_);
}

mock::Agent LiveAgent::describe(Detail detail) const {
  mock::Agent agent = model_.snapshot(detail);
  agent.id = id_;
  agent.source = peer_;
  agent.labels = labels_;
  agent.session = origin_->facts.session;
  if (detail == Detail::all) agent.thread_names = thread_namer_.names();
  agent.warmup = runner_->plan().warmup();
  if (recording_ && !recording_->is_gone) agent.recording = recording_->path();
  return agent;
}

void LiveAgent::leave(Done on_judged) {
  const auto next = [self = shared_from_this(), on_judged = std::move(on_judged)] { self->begin_judging(on_judged); };
  if (recording_ && speaks_ == mock::Protocol::annotate)
    context_.recorder->close(recording_, {}, next);
  else
    next();
}

void LiveAgent::begin_judging(Done on_judged) {
  std::promise<ledger::Record> result;
  const support::Lock lock(mutex_);
  is_final_ = true;
  Published outdated = std::exchange(published_, {result.get_future()});
  auto job = [self = shared_from_this(), result = std::move(result), outdated = std::move(outdated),
              on_judged = std::move(on_judged)]() mutable { result.set_value(self->judge(std::move(on_judged))); };
  asio::post(strand_, [&judge = context_.judge, job = std::move(job)]() mutable { asio::post(judge, std::move(job)); });
}

ledger::Record LiveAgent::judge(Done on_judged) {
  if (process_) process_->finish();
  log_new_findings();
  mock::Agent last = describe(Detail::all);
  runner_->finish(last);
  ledger::Record record = verdict::record_of(std::move(last), script_);

  // Whether a line was meant for this agent can depend on agents that are still to come.
  const std::shared_ptr<const mock::Agent> agent =
      verdict::judge({{record}}, script_, {.may_come = origin_->facts.protocols}).agents.front();
  // Whoever sees that the agent has left may read its record.
  Done depart = [self = shared_from_this(), record, agent, on_judged = std::move(on_judged)] {
    self->report_departure(record, agent);
    on_judged();
  };
  if (!run_record_) {
    depart();
    return record;
  }
  run_record_->conclude(recording_, *agent, [&judge = context_.judge, depart = std::move(depart)]() mutable {
    asio::post(judge, std::move(depart));
  });
  return record;
}

void LiveAgent::report_departure(const ledger::Record& record, std::shared_ptr<const mock::Agent> agent) {
  for (const mock::Reason& reason : agent->verdict.reasons) {
    if (reason.state == mock::State::failed)
      context_.log(Severity::error, fmt::format("agent {}: {}", id_, reason.message));
  }
  context_.log(Severity::note,
               fmt::format("agent {} left after {} and {}", id_, support::counted(agent->capture_count, "capture"),
                           support::counted(agent->timeline.inferences.count, "inference")));
  context_.ledger.finish(record);
  if (context_.monitor != nullptr) context_.monitor->on_left(std::move(agent));
  context_.changes.announce();
}

void LiveAgent::log_new_findings() {
  const std::uint64_t logged = std::exchange(findings_logged_, model_.findings.listed());
  for (const mock::Finding& finding : model_.findings.listed_after(logged))
    context_.log(finding.info().severity, fmt::format("agent {}: {}: {}", id_, finding.info().name, finding.message()));
}

}  // namespace gatord::live
