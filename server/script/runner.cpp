#include "server/script/runner.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "server/script/names.hpp"

namespace gatord::script {
namespace {

protocol::Writer new_write(Actions& actions, const model::AgentModel& model) {
  return protocol::Writer(actions.writes.emplace_back(), model.stream.order);
}

}  // namespace

bool lacks_directory(const Command& command, const model::AgentModel& model) {
  return names_counters(command) && model.speaks() == mock::Protocol::pipe && model.directory() == nullptr;
}

support::Failure perform(const Command& command, const model::AgentModel& model, Actions& actions) {
  if (model.speaks() != mock::Protocol::pipe) return {};
  if (const std::vector<Target>* targets = targets_of(command)) {
    Resolution resolution = resolve_targets(*targets, model.directory());
    // An empty selection would stop the captures, which a misspelt name did not ask for.
    if (resolution.uids.empty() && resolution.failure) return std::move(resolution.failure);
    protocol::Writer out = new_write(actions, model);
    if (const auto* job = std::get_if<SelectJob>(&command))
      encode(out, protocol::JobSelection{job->object_id, resolution.uids});
    else
      encode(out, protocol::PeriodicSelection{std::get<SelectPeriodic>(command).period_us, resolution.uids});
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

Actions Runner::advance(Time now) {
  Actions actions;
  wake_.reset();
  if (model_.speaks() == mock::Protocol::pipe && (!acknowledge(now, actions) || !open_conversation(now, actions)))
    return actions;
  running_lines_ = true;
  while (next_line_ < script_.lines.size() && !actions.disconnect && run(script_.lines[next_line_], now, actions)) {
    ++next_line_;
    step_began_.reset();
    next_look_ = {};
    bytes_at_last_look_ = 0;
  }
  return actions;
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
  if (greeted_ || !delay) return true;
  if (!has_lasted(*delay, now)) return false;
  step_began_.reset();
  greeted_ = actions.acknowledge = true;
  if (script_.like_gatord) {
    for (const protocol::PacketKind kind : protocol::gatord_stops) perform(SendEmpty{kind}, model_, actions);
  }
  return true;
}

bool Runner::open_conversation(Time now, Actions& actions) {
  if (!greeted_ || !(plan_.selects_by_default() || script_.like_gatord)) return true;
  const bool has_directory = model_.directory() != nullptr;
  if (!started_ &&
      (has_directory || (script_.lines.empty() && !script_.like_gatord) || has_lasted(directory_timeout, now))) {
    started_ = true;
    step_began_.reset();
    // This is where gatord's user starts a capture.
    if (script_.like_gatord) perform(SendEmpty{protocol::PacketKind::activate_timeline}, model_, actions);
    if (script_.like_gatord && !has_directory)
      perform(SendEmpty{protocol::PacketKind::periodic_selection}, model_, actions);
  }
  if (plan_.selects_by_default() && has_directory) select_by_default(actions);
  return started_;
}

void Runner::select_by_default(Actions& actions) {
  const protocol::DirectoryIndex& directory = *model_.directory();
  const bool changed = std::exchange(selected_from_, directory.directory()) != directory.directory();
  const bool came_again = std::exchange(directories_answered_, model_.stream.directories) != model_.stream.directories;
  if (!changed && !(came_again && script_.like_gatord)) return;
  const protocol::PeriodicSelection selection{script_.like_gatord ? protocol::gatord_period_us : default_period_us,
                                              directory.admit(directory.all_uids()).uids};
  if (selection.stops()) return;
  protocol::Writer out = new_write(actions, model_);
  encode(out, selection);
}

bool Runner::run(const Line& line, Time now, Actions& actions) {
  const Command& command = line.command;
  if (!plan_.has(line)) return true;
  if (const auto* wait = std::get_if<Wait>(&command)) return has_lasted(wait->duration, now);
  if (const auto* awaited = std::get_if<Await>(&command)) return await(line, *awaited, now);
  if (const auto* stall = std::get_if<Stall>(&command)) {
    if (!step_began_) perform(command, model_, actions);
    return has_lasted(stall->duration, now);
  }
  if (lacks_directory(command, model_)) return false;
  if (support::Failure failure = perform(command, model_, actions)) {
    if (script_.lenient)
      warnings_.push_back(fmt::format("line {}: {}", line.number, *failure));
    else
      results_.push_back(expectation_of(line, agent_, {false, std::move(*failure)}));
  }
  return true;
}

bool Runner::await(const Line& line, const Await& command, Time now) {
  const bool expired = has_lasted(command.within, now);
  if (!expired && model_.stream.bytes == bytes_at_last_look_) return false;
  if (!expired && now < next_look_) {
    wake_ = std::min(wake_.value_or(next_look_), next_look_);
    return false;
  }
  const mock::Agent agent = model_.snapshot();
  // A look costs in proportion to what the agent has, and must not crowd out reading.
  next_look_ = now + std::chrono::microseconds(1000 + 20 * model_.size());
  bytes_at_last_look_ = model_.stream.bytes;
  Judge judge(agent);
  if (!expired && !judge.holds(command.condition)) return false;
  Judgement judgement = judge.judge(command.condition);
  if (!judgement.passed) judgement.seen += ", after " + support::format_duration(command.within);
  results_.push_back(expectation_of(line, agent_, std::move(judgement)));
  wake_.reset();
  return true;
}

bool Runner::is_pending(std::size_t index) const {
  const Line& line = script_.lines[index];
  return line.condition() != nullptr && plan_.has(line) &&
         (index >= next_line_ || std::holds_alternative<Expect>(line.command));
}

void Runner::describe(mock::Agent& agent, std::size_t most_listed) const {
  agent.expectations = results_;
  for (std::size_t i = 0; i < script_.lines.size(); ++i) {
    const Line& line = script_.lines[i];
    if (line.is_fault() && plan_.has(line) && i >= lines_reached()) ++agent.pending_faults;
    if (!is_pending(i)) continue;
    ++agent.pending_count;
    if (agent.pending.size() < most_listed) agent.pending.push_back({line.number, line.text});
  }
}

void Runner::finish(mock::Agent& agent) {
  Judge judge(agent);
  for (std::size_t i = 0; i < script_.lines.size(); ++i) {
    const Line& line = script_.lines[i];
    const Command& command = line.command;
    const Condition* condition = line.condition();
    if (!plan_.has(line)) continue;
    if (is_pending(i)) results_.push_back(expectation_of(line, agent_, judge.judge(*condition)));
    if (condition != nullptr || i < lines_reached()) continue;

    agent.unreached.push_back({line.number, line.text});
    Actions actions;
    support::Failure failure =
        lacks_directory(command, model_) ? "no valid counter directory" : perform(command, model_, actions);
    if (failure && !script_.lenient) results_.push_back(expectation_of(line, agent_, {false, std::move(*failure)}));
    if (line.is_fault())
      results_.push_back({agent_, line.number, line.text, false, "the fault to happen",
                          "that the agent left before this line was reached"});
  }
  next_line_ = script_.lines.size();
  std::ranges::stable_sort(results_, {}, &mock::Expectation::line);
  agent.expectations = results_;
}

}  // namespace gatord::script
