#include "server/script/runner.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "gatord/protocol/detail/apc.hpp"

namespace gatord::script {
namespace {

protocol::Writer new_write(Actions& actions, const model::AgentModel& model) {
  return protocol::Writer(actions.writes.emplace_back(), model.stream.order);
}

std::shared_ptr<const protocol::Directory> directory_of(const model::AgentModel& model) {
  return model.directory() != nullptr ? model.directory()->directory() : nullptr;
}

std::vector<protocol::Uid> uids_by_default(const protocol::DirectoryIndex& directory, const Script& script) {
  std::vector<protocol::Uid> uids = directory.all_uids();
  if (!script.capture_counters || script.capture_counters->empty()) return uids;
  std::erase_if(uids, [&](protocol::Uid uid) {
    const auto name = protocol::apc::CounterName::of(directory, *directory.counter(uid));
    return std::ranges::none_of(*script.capture_counters, [&](const std::string& text) { return name.is_named(text); });
  });
  return uids;
}

support::Failure perform_with(TargetResolver& resolver, const Command& command, const model::AgentModel& model,
                              Actions& actions) {
  if (model.speaks() != mock::Protocol::pipe) return {};
  if (const Targets* targets = targets_of(command)) {
    Resolution resolution = resolver.resolve(*targets);
    // An empty selection would stop the captures, which a misspelt name did not ask for.
    if (resolution.uids.empty() && resolution.failure) return std::move(resolution.failure);
    protocol::Writer out = new_write(actions, model);
    if (const auto* job = std::get_if<SelectJob>(&command))
      encode(out, protocol::JobSelection{job->object_id, std::move(resolution.uids)});
    else
      encode(out, protocol::PeriodicSelection{std::get<SelectPeriodic>(command).period_us, std::move(resolution.uids)});
    return std::move(resolution.failure);
  }
  if (const auto* empty = std::get_if<SendEmpty>(&command)) {
    protocol::Writer out = new_write(actions, model);
    write_empty_packet(out, empty->kind);
  }
  if (const auto* raw = std::get_if<SendBytes>(&command)) actions.writes.push_back(raw->bytes);
  if (const auto* stall = std::get_if<Stall>(&command)) actions.stall = stall->duration;
  actions.acknowledge |= std::holds_alternative<Acknowledge>(command);
  actions.disconnect |= std::holds_alternative<Disconnect>(command);
  return {};
}

}  // namespace

bool lacks_directory(const Command& command, const model::AgentModel& model) {
  return names_counters(command) && model.speaks() == mock::Protocol::pipe && model.directory() == nullptr;
}

support::Failure perform(const Command& command, const model::AgentModel& model, Actions& actions) {
  TargetResolver resolver(directory_of(model));
  return perform_with(resolver, command, model, actions);
}

struct Runner::Observation {
  explicit Observation(const model::AgentModel& model) : agent(model.snapshot()), judge(agent) {}

  mock::Agent agent;
  Judge judge;
};

Actions Runner::advance(Time now) {
  Actions actions;
  wake_.reset();
  if (model_.speaks() == mock::Protocol::pipe) {
    if (!acknowledge(now, actions)) return actions;
    if (!open_conversation(now, actions)) return actions;
  }
  running_lines_ = true;
  run_lines(now, actions);
  return actions;
}

void Runner::run_lines(Time now, Actions& actions) {
  std::optional<Observation> observation;
  std::size_t bytes = 0;
  for (; next_line_ < script_.lines.size(); ++next_line_) {
    if (actions.disconnect) return;
    if (!plan_.has(script_.lines.outlines()[next_line_])) continue;
    if (actions.writes.size() >= most_writes_at_once || bytes >= most_bytes_at_once) {
      wake_ = now;
      return;
    }
    if (!current_line_) current_line_ = std::make_unique<const Line>(script_.lines[next_line_]);
    const std::size_t writes_before = actions.writes.size();
    const bool is_done = run(*current_line_, now, actions, observation);
    if (!is_done) return;
    if (actions.writes.size() > writes_before) bytes += actions.writes.back().size();
    current_line_.reset();
    step_began_.reset();
    next_check_ = {};
    bytes_at_last_check_ = 0;
  }
  resolver_.reset();
}

TargetResolver& Runner::resolver() {
  const std::shared_ptr<const protocol::Directory> directory = directory_of(model_);
  if (!resolver_ || resolver_->directory() != directory) resolver_ = std::make_unique<TargetResolver>(directory);
  return *resolver_;
}

bool Runner::has_lasted(Duration duration, Time now) {
  const Time began = step_began_.value_or(now);
  step_began_ = began;
  if (now >= began + duration) return true;
  wake_ = began + duration;
  return false;
}

bool Runner::acknowledge(Time now, Actions& actions) {
  const std::optional<Duration>& delay = plan_.acknowledgement().delay;
  if (acknowledged_ || !delay) return true;
  if (!has_lasted(*delay, now)) return false;
  step_began_.reset();
  acknowledged_ = true;
  actions.acknowledge = true;
  if (script_.like_gatord) {
    for (const protocol::PacketKind kind : protocol::gatord_stops) perform(SendEmpty{kind}, model_, actions);
  }
  return true;
}

bool Runner::open_conversation(Time now, Actions& actions) {
  if (!acknowledged_ || !(plan_.selects_by_default() || script_.captures_as_gatord())) return true;
  const bool has_directory = model_.directory() != nullptr;
  const bool has_nothing_to_send = script_.lines.empty() && !script_.like_gatord;
  bool starts = !started_;
  if (starts && !has_directory && !has_nothing_to_send) starts = has_lasted(directory_timeout, now);
  if (starts) {
    started_ = true;
    step_began_.reset();
    // This is where gatord's user starts a capture.
    if (script_.captures_as_gatord()) perform(SendEmpty{protocol::PacketKind::activate_timeline}, model_, actions);
    if (script_.like_gatord && !has_directory)
      perform(SendEmpty{protocol::PacketKind::periodic_selection}, model_, actions);
  }
  if (plan_.selects_by_default() && has_directory) select_by_default(actions);
  return started_;
}

void Runner::select_by_default(Actions& actions) {
  const protocol::DirectoryIndex& directory = *model_.directory();
  const bool changed = selected_from_ != directory.directory();
  const bool came_again = directories_answered_ != model_.stream.directories;
  selected_from_ = directory.directory();
  directories_answered_ = model_.stream.directories;
  if (!changed && !(came_again && script_.like_gatord)) return;
  const protocol::PeriodicSelection selection{
      script_.captures_as_gatord() ? protocol::gatord_period_us : protocol::default_period_us,
      directory.admit(uids_by_default(directory, script_)).uids};
  // The preload library holds an application until the first selection.
  if (selection.stops() && !script_.capture_counters) return;
  protocol::Writer out = new_write(actions, model_);
  encode(out, selection);
}

bool Runner::run(const Line& line, Time now, Actions& actions, std::optional<Observation>& observation) {
  const Command& command = line.command;
  if (const auto* wait = std::get_if<Wait>(&command)) return has_lasted(wait->duration, now);
  if (const auto* awaited = std::get_if<Await>(&command)) return await(line, *awaited, now, observation);
  if (const auto* stall = std::get_if<Stall>(&command)) {
    if (!step_began_) perform(command, model_, actions);
    return has_lasted(stall->duration, now);
  }
  if (lacks_directory(command, model_)) return false;
  if (support::Failure failure = perform_with(resolver(), command, model_, actions)) {
    if (script_.lenient)
      warnings_.push_back(fmt::format("line {}: {}", line.number, *failure));
    else
      results_.push_back(expectation_of(line, agent_, {false, std::move(*failure)}));
  }
  return true;
}

bool Runner::await(const Line& line, const Await& command, Time now, std::optional<Observation>& observation) {
  const bool expired = has_lasted(command.within, now);
  if (!expired && model_.stream.bytes == bytes_at_last_check_) return false;
  if (!expired && now < next_check_) {
    wake_ = std::min(wake_.value_or(next_check_), next_check_);
    return false;
  }
  if (!observation) observation.emplace(model_);
  // A snapshot costs in proportion to what the agent has, and must not crowd out reading.
  next_check_ = now + std::chrono::microseconds(1000 + 20 * model_.size());
  bytes_at_last_check_ = model_.stream.bytes;
  Judge& judge = observation->judge;
  if (!expired && !judge.holds(command.condition)) return false;
  Judgement judgement = judge.judge(command.condition);
  if (!judgement.passed) judgement.seen += ", after " + support::format_duration(command.within);
  results_.push_back(expectation_of(line, agent_, std::move(judgement)));
  wake_.reset();
  return true;
}

bool Runner::is_pending(std::size_t index) const {
  const Outline& line = script_.lines.outlines()[index];
  return line.has_condition() && plan_.has(line) && (index >= next_line_ || line.verb == Outline::Verb::expect);
}

void Runner::describe(mock::Agent& agent, std::size_t most_listed) const {
  agent.expectations = results_;
  for (std::size_t i = 0; i < script_.lines.size(); ++i) {
    const Outline& line = script_.lines.outlines()[i];
    if (line.is_fault() && plan_.has(line) && i >= lines_reached()) ++agent.pending_faults;
    if (!is_pending(i)) continue;
    ++agent.pending_count;
    if (agent.pending.size() < most_listed)
      agent.pending.push_back({line.number, std::string(script_.lines.text_of(line))});
  }
}

void Runner::judge_unreached(const Outline& outline) {
  if (outline.is_fault()) {
    results_.push_back({agent_, outline.number, std::string(script_.lines.text_of(outline)), false,
                        "the fault to happen", "that the agent left before this line was reached"});
  }
  if (!outline.has_names || script_.lenient) return;
  const Line line = script_.lines.parse(outline);
  support::Failure failure = "no valid counter directory";
  if (model_.directory() != nullptr) failure = resolver().resolve(*targets_of(line.command)).failure;
  if (failure) results_.push_back(expectation_of(line, agent_, {false, std::move(*failure)}));
}

void Runner::finish(mock::Agent& agent) {
  Judge judge(agent);
  // The results stay in the order of their lines, so the earlier ones are taken in again on the way.
  std::vector<mock::Expectation> earlier = std::exchange(results_, {});
  auto next_earlier = earlier.begin();
  results_.reserve(plan_.count_conditions(script_));
  for (std::size_t i = 0; i < script_.lines.size(); ++i) {
    const Outline& outline = script_.lines.outlines()[i];
    if (next_earlier != earlier.end() && next_earlier->line == outline.number) {
      results_.push_back(std::move(*next_earlier));
      ++next_earlier;
    } else if (is_pending(i)) {
      const Line line = script_.lines.parse(outline);
      results_.push_back(expectation_of(line, agent_, judge.judge(*line.condition())));
    } else if (plan_.has(outline) && i >= lines_reached()) {
      agent.unreached.push_back({outline.number, std::string(script_.lines.text_of(outline))});
      judge_unreached(outline);
    }
  }
  next_line_ = script_.lines.size();
  current_line_.reset();
  resolver_.reset();
  agent.expectations = std::exchange(results_, {});
}

}  // namespace gatord::script
