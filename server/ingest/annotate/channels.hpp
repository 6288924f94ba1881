#pragma once

// The channels of one thread. Programs use a channel in two ways, and nothing says which:
//
//   frame  physics  end  end     scopes: each text has an end of its own, so physics lies inside frame
//   load   run      end          steps: each text ends the one before it
//
// A text that another follows is therefore only interrupted. The channel holds scopes once such a text gets an end. It
// holds steps if none has got one when the thread leaves, or when too many wait. A channel with scopes that also leaves
// texts without an end mixes the two, and `withhold_mixed` decides which of its times can still be told.

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <unordered_map>
#include <vector>

#include "gatord/protocol/annotate/messages.hpp"
#include "server/ingest/annotate/lane_names.hpp"
#include "server/model/spans/span_tracker.hpp"

namespace gatord::ingest {

class Channels {
 public:
  using Id = protocol::annotate::Id;
  /// Texts that are open on one channel.
  static constexpr std::size_t most_open = 1024;

  /// `limit` bounds the channels, waiting texts and remembered names of all threads together. `steps` are the channels
  /// that are known to hold steps.
  Channels(model::SpanTable& table, std::uint64_t thread, std::size_t limit, std::set<Id> steps = {});

  [[gnu::always_inline]] void take(Id id, std::int64_t time, std::string_view text) {
    if (id >= low_.size()) [[unlikely]]
      return take_on_other(id, time, text);
    take(low_[id], time, text);
  }
  /// `name` is the number of the name.
  void rename(Id id, std::uint32_t name);

  /// For the end of the connection. Gives the channels that held steps.
  std::set<Id> finish();
  /// Adds to a draft what can be told so far.
  void add_to(model::SpanTable& draft) const;

 private:
  enum class Habit : std::uint8_t { unknown, scopes, steps };
  using Text = model::SpanTracker::Begun;
  /// A text that another has followed, and that has had no end.
  struct Outer {
    Outer(model::SpanTracker::Id id, const model::Name* name, std::uint32_t use) : text{id, name}, use(use) {}

    Text text;
    std::uint32_t use;
  };
  /// How the texts of one family of names were used when another followed them.
  struct Use {
    const model::Name* family = nullptr;
    std::uint32_t open = 0;
    std::uint64_t ends = 0;
    std::uint64_t last_round = 0;  ///< In which it got an end.
    bool has_balanced = false;     ///< It got one in a round before that.
    std::uint32_t around = 0;      ///< The use of the text that was last around it, or 0.
  };
  struct RecentUse {
    const model::Name* family = nullptr;
    std::uint32_t number = 0;
  };
  struct Channel {
    Text current;  ///< It has no name if the last message was an end.
    std::uint64_t lane = 0;
    Habit habit = Habit::unknown;
    bool has_repeat = false;  ///< In this round, a text was followed inside one of its own family.
    bool has_replaced = false;
    bool is_mixed = false;
    std::uint32_t uses_withheld = 0;  ///< After an end too many: how many of the uses that has been done for.
    model::SpanTable::Index guess = 0;
    std::uint64_t round = 1;  ///< A round is over when the ends have balanced the texts.
    std::vector<Outer> outer;
    std::vector<Use> uses{1};  ///< The first stands for all for which there was no room.
    std::unordered_map<const model::Name*, std::uint32_t> use_numbers;
    std::array<RecentUse, 8> recent_uses{};
  };
  /// What can come with every message. It is reported when it first comes, and counted until the end.
  struct RepeatedFinding {
    protocol::Code code;
    std::uint64_t count = 0;
  };

  [[gnu::always_inline]] void take(Channel& channel, std::int64_t time, std::string_view text) {
    if (text.empty()) return end(channel, time);
    if (channel.current.name != nullptr) follow(channel, time);
    channel.current = tracker_.begin(text, channel.lane, time);
  }
  /// The current text is followed by another.
  [[gnu::always_inline]] void follow(Channel& channel, std::int64_t time) {
    const model::Name* family = channel.current.name->family;
    const RecentUse& recent = channel.recent_uses[family->index % channel.recent_uses.size()];
    if (recent.family != family || channel.habit == Habit::unknown || channel.is_mixed) [[unlikely]]
      return follow_with_care(channel, time);
    if (channel.habit == Habit::steps) {
      tracker_.end(channel.current.id, time);
      ++replaced_.count;
    } else if (can_hold_more(channel)) {
      add_outer(channel, recent.number);
    } else {
      follow_with_care(channel, time);
    }
  }
  [[gnu::always_inline, gnu::flatten]] void add_outer(Channel& channel, std::uint32_t number) {
    Use& use = channel.uses[number];
    channel.has_repeat |= use.open > 0;
    ++use.open;
    channel.outer.emplace_back(channel.current.id, channel.current.name, number);
    hold(1);
  }
  [[gnu::always_inline]] void end(Channel& channel, std::int64_t time) {
    model::SpanTracker::Id span = channel.current.id;
    if (channel.current.name == nullptr) {
      if (channel.outer.empty()) return end_nothing(channel);
      span = take_outer(channel);
    }
    channel.current.name = nullptr;
    tracker_.end(span, time);
  }
  [[gnu::always_inline]] model::SpanTracker::Id take_outer(Channel& channel) {
    if (channel.habit == Habit::unknown) [[unlikely]]
      settle(channel, Habit::scopes);
    const model::SpanTracker::Id span = channel.outer.back().text.id;
    Use& use = channel.uses[channel.outer.back().use];
    channel.outer.pop_back();
    hold(-1);
    --use.open;
    if (channel.outer.empty()) {
      use.has_balanced = true;
      ++channel.round;
      channel.has_repeat = false;
    } else {
      use.has_balanced |= use.ends > 0 && use.last_round != channel.round;
      use.last_round = channel.round;
      use.around = channel.outer.back().use;
      ++use.ends;
    }
    return span;
  }

  Channel* find_other(Id id);
  void prepare(Channel& channel, Id id) const;
  void take_on_other(Id id, std::int64_t time, std::string_view text);
  void follow_with_care(Channel& channel, std::int64_t time);
  void end_nothing(Channel& channel);
  std::uint32_t use_of(Channel& channel, const model::Name& name);
  void settle(Channel& channel, Habit habit);
  void end_all_outer(Channel& channel);
  void finish(Channel& channel, bool may_go_on);
  void finish_all(bool may_go_on);
  std::vector<bool> withhold_mixed(const Channel& channel);
  void report_mixed(const Channel& channel, const std::string& seen);
  void count(RepeatedFinding& repeated, std::uint64_t times);
  void report(const RepeatedFinding& repeated, std::uint64_t times);
  [[nodiscard]] bool has_room() const { return table_->held < limit_; }
  [[nodiscard]] bool can_hold_more(const Channel& channel) const {
    return channel.outer.size() < most_open && table_->held < 2 * limit_;
  }
  void hold(std::ptrdiff_t items) {
    held_ += static_cast<std::size_t>(items);
    table_->held += static_cast<std::size_t>(items);
  }

  model::SpanTable* table_;
  model::SpanTracker tracker_;
  std::uint64_t thread_;
  std::size_t limit_;
  std::size_t held_ = 0;
  std::set<Id> steps_;
  std::array<Channel, 16> low_{};
  std::map<Id, Channel> others_;
  RepeatedFinding replaced_{protocol::Code::replaced_span};
  RepeatedFinding stray_{protocol::Code::stray_end};
};

}  // namespace gatord::ingest
