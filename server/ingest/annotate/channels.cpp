#include "server/ingest/annotate/channels.hpp"

#include <algorithm>
#include <ranges>
#include <span>
#include <utility>

#include <fmt/format.h>

namespace gatord::ingest {
namespace {

constexpr const char* mixed_reason =
    "the ends on its channel do not balance the nested texts, so it is not known which end is whose (mixed-spans)";
constexpr const char* undecided_reason =
    "another text followed it on its channel, and it is not known yet whether that ended it or lies inside it";

}  // namespace

Channels::Channels(model::SpanTable& table, std::uint64_t thread, std::size_t limit, std::set<Id> steps)
    : table_(&table), tracker_(table, thread), thread_(thread), limit_(limit), steps_(std::move(steps)) {
  for (Id id = 0; id < low_.size(); ++id) prepare(low_[id], id);
}

void Channels::prepare(Channel& channel, Id id) const {
  channel.lane = pair_key(id, 0);
  if (steps_.contains(id)) channel.habit = Habit::steps;
}

Channels::Channel* Channels::find_other(Id id) {
  if (const auto known = others_.find(id); known != others_.end()) return &known->second;
  // What merely waits stops at the limit, and so leaves as much room again.
  if (others_.size() >= limit_ || table_->held >= 2 * limit_) {
    table_->findings().add_timeline_limit("channels in use", limit_, {model::Findings::Figures::spans});
    return nullptr;
  }
  hold(1);
  Channel& channel = others_[id];
  prepare(channel, id);
  return &channel;
}

void Channels::take_on_other(Id id, std::int64_t time, std::string_view text) {
  Channel* channel = find_other(id);
  if (channel == nullptr) return;
  take(*channel, time, text);
  // Some programs take a new channel for each request.
  const bool is_idle = text.empty() && channel->outer.empty() && !channel->is_mixed;
  const bool needs_name = low_of(channel->lane) != 0 && table_->keeps(model::SpanTable::lanes);
  if (!is_idle || needs_name || others_.size() <= limit_ / 16) return;
  hold(-std::ssize(channel->uses));
  others_.erase(id);
}

void Channels::rename(Id id, std::uint32_t name) {
  Channel* channel = id < low_.size() ? &low_[id] : find_other(id);
  if (channel == nullptr) return;
  // Without their thread, the spans that came before the name cannot be found again.
  const bool is_late = channel->current.id != 0 && low_of(channel->lane) == 0;
  if (is_late && !table_->keeps(model::SpanTable::threads)) table_->give_up(model::SpanTable::lanes);
  channel->lane = pair_key(id, name);
}

std::uint32_t Channels::use_of(Channel& channel, const model::Name& name) {
  const model::Name* family = name.family;
  auto known = channel.use_numbers.find(family);
  if (known == channel.use_numbers.end() && has_room()) {
    hold(1);
    known = channel.use_numbers.emplace(family, static_cast<std::uint32_t>(channel.uses.size())).first;
    channel.uses.push_back({family});
  }
  const std::uint32_t number = known == channel.use_numbers.end() ? 0 : known->second;
  channel.recent_uses[family->index % channel.recent_uses.size()] = {family, number};
  return number;
}

void Channels::follow_with_care(Channel& channel, std::int64_t time) {
  const std::uint32_t number = use_of(channel, *channel.current.name);
  if (channel.habit != Habit::steps && !can_hold_more(channel)) {
    if (channel.habit == Habit::scopes) {
      report_mixed(channel, fmt::format("{} open texts", channel.outer.size()));
      channel.is_mixed = true;
      end_all_outer(channel);
    }
    settle(channel, Habit::steps);
  }
  Use& use = channel.uses[number];
  if (channel.habit == Habit::steps) {
    tracker_.end(channel.current.id, time);
    channel.has_replaced = true;
    if (channel.is_mixed) table_->withhold(use.family, mixed_reason);
    use.open = 1;
    return count(replaced_, 1);
  }
  if (channel.habit == Habit::unknown) {
    if (channel.outer.empty()) channel.guess = table_->add_guess();
    tracker_.interrupt(channel.current.id, time, channel.guess);
  }
  add_outer(channel, number);
}

void Channels::end_nothing(Channel& channel) {
  count(stray_, 1);
  // A text that was taken for a step may have been a scope, and a scope may have been given the end before its own.
  if (channel.habit != Habit::scopes && !channel.has_replaced) return;
  if (channel.uses_withheld == 0) report_mixed(channel, "an end too many");
  channel.is_mixed = channel.has_replaced;
  const Use& without_room = channel.uses.front();
  if (without_room.open > 0 || without_room.ends > 0 || without_room.has_balanced)
    table_->withhold(nullptr, mixed_reason);
  for (const Use& use : std::span(channel.uses).subspan(std::max(channel.uses_withheld, 1U)))
    table_->withhold(use.family, mixed_reason);
  channel.uses_withheld = static_cast<std::uint32_t>(channel.uses.size());
}

void Channels::settle(Channel& channel, Habit habit) {
  channel.habit = habit;
  if (channel.outer.empty()) return;
  const bool had_ended = habit == Habit::steps;
  table_->settle(channel.guess, had_ended);
  for (const Outer& outer : channel.outer) tracker_.settle(outer.text.id, had_ended);
  if (!had_ended) return;
  channel.has_replaced = true;
  count(replaced_, channel.outer.size());
  hold(-std::ssize(channel.outer));
  channel.outer = {};
}

/// For scopes of which too many are open: none of this round's can be told.
void Channels::end_all_outer(Channel& channel) {
  channel.has_repeat = true;
  withhold_mixed(channel);
  for (const Outer& outer : channel.outer | std::views::reverse) tracker_.end_without_time(outer.text.id);
  hold(-std::ssize(channel.outer));
  channel.outer = {};
}

/// A text without an end is a scope that was left open, or a step. A step takes the end of the scope around it, and
/// that one the next. So a name is believed only if it had ends of its own in a balanced round, or more ends than the
/// round lacks. A scope that was taken to be open when it was not shows when its name comes again inside it.
std::vector<bool> Channels::withhold_mixed(const Channel& channel) {
  std::vector<bool> withheld(channel.uses.size());
  const auto has_ended_now = [&](std::size_t number) { return channel.uses[number].last_round == channel.round; };
  for (std::size_t number = 0; number < channel.uses.size(); ++number) {
    const Use& use = channel.uses[number];
    if (use.open == 0 && !has_ended_now(number)) continue;
    const bool is_scope =
        use.has_balanced || (use.ends > 0 && !has_ended_now(number)) || use.ends > channel.outer.size();
    if (is_scope && !channel.has_repeat && number != 0) continue;
    for (std::size_t doubted = number; !withheld[doubted]; doubted = channel.uses[doubted].around) {
      withheld[doubted] = true;
      table_->withhold(channel.uses[doubted].family, mixed_reason);
      if (!has_ended_now(doubted) || !has_ended_now(channel.uses[doubted].around)) break;
    }
  }
  return withheld;
}

void Channels::report_mixed(const Channel& channel, const std::string& seen) {
  model::Findings& findings = table_->findings();
  findings.add({protocol::Code::mixed_spans, findings.packet_offset(), "ends of texts",
                fmt::format("{} on channel {} of thread {}", seen, high_of(channel.lane), thread_),
                "an end for each text, or none after another"});
}

void Channels::finish(Channel& channel, bool may_go_on) {
  std::vector<const model::Name*> unfinished;
  if (channel.current.name != nullptr) unfinished.push_back(channel.current.name);
  if (channel.habit == Habit::unknown && !channel.outer.empty()) {
    // Scopes seldom begin inside their own name so often, and steps soon do.
    constexpr std::size_t fewest_steps = 8;
    const bool looks_like_steps = channel.has_repeat && channel.outer.size() >= fewest_steps;
    for (const Outer& outer : channel.outer) {
      if (may_go_on && !looks_like_steps) table_->withhold(outer.text.name->family, undecided_reason);
    }
    settle(channel, Habit::steps);
  } else if (!channel.outer.empty()) {
    const std::vector<bool> withheld = withhold_mixed(channel);
    if (std::ranges::count(withheld, true) > 0)
      report_mixed(channel, fmt::format("none for {}", protocol::excerpt(channel.outer.front().text.name->text)));
    for (const Outer& outer : channel.outer | std::views::reverse) {
      if (withheld[outer.use] && !may_go_on)
        tracker_.end_without_time(outer.text.id);
      else
        unfinished.push_back(outer.text.name);
    }
  }
  if (channel.habit == Habit::steps && !channel.is_mixed) steps_.insert(high_of(channel.lane));
  table_->unfinished += unfinished.size();
  if (unfinished.empty()) return;
  model::Findings& findings = table_->findings();
  findings.add({protocol::Code::unfinished_span, findings.packet_offset(), "end of a span",
                fmt::format("none for {} in thread {}", protocol::excerpt(unfinished.front()->text), thread_), "one"},
               unfinished.size());
}

void Channels::finish_all(bool may_go_on) {
  for (Channel& channel : low_) finish(channel, may_go_on);
  for (auto& [id, channel] : others_) finish(channel, may_go_on);
  tracker_.finish();
}

std::set<Channels::Id> Channels::finish() {
  finish_all(false);
  for (const RepeatedFinding& repeated : {replaced_, stray_}) {
    if (repeated.count > 1) report(repeated, repeated.count - 1);
  }
  hold(-static_cast<std::ptrdiff_t>(held_));
  return std::move(steps_);
}

void Channels::add_to(model::SpanTable& draft) const {
  Channels copy = *this;
  copy.table_ = &draft;
  copy.tracker_.use(draft);
  copy.finish_all(true);
}

void Channels::count(RepeatedFinding& repeated, std::uint64_t times) {
  if (repeated.count == 0) report(repeated, 1);
  repeated.count += times;
}

void Channels::report(const RepeatedFinding& repeated, std::uint64_t times) {
  model::Findings& findings = table_->findings();
  findings.add({repeated.code, findings.packet_offset(), "text", fmt::format("one in thread {}", thread_), "any"},
               times);
}

}  // namespace gatord::ingest
