#pragma once

// Nests the spans of one thread, on any lanes, and gives them to the table as they end.
//
// A span's parent is the newest one that was open when it began. If it outlasts that one by more than a tenth of its
// own time, it moves out of it. A span that ends claims the time that no span inside it has claimed, as its own.
//
// A reader may not know yet whether a span has ended. It then interrupts the span, and settles that later.

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "server/model/spans/span_table.hpp"

namespace gatord::model {

class SpanTracker {
 public:
  using Id = std::uint64_t;
  using Index = SpanTable::Index;

  SpanTracker(SpanTable& table, std::uint64_t thread) : table_(&table), thread_(thread) {}
  /// For a copy, which may then only be settled, ended without times, and finished.
  void use(SpanTable& table) { table_ = &table; }

  struct Begun {
    Id id = 0;
    const Name* name = nullptr;
  };
  [[gnu::always_inline]] Begun begin(std::string_view text, std::uint64_t lane, std::int64_t time) {
    if (count_ == room_) [[unlikely]]
      grow();
    Open& span = slots_[count_];
    const Index path = path_of(count_);
    // Programs repeat themselves, so the slot's last row mostly knows the next.
    Row* row = span.row != nullptr ? span.row->next : nullptr;
    if (row == nullptr || !row->is(text, place_of(lane), path)) [[unlikely]]
      row = find_row(span, text, lane, path);
    const Begun begun{last_id_ + 1, row->name};
    last_id_ = begun.id;
    span.id = begun.id;
    span.lane = lane;
    span.start = time;
    span.claimed_before = claimed_ns_;
    span.row = row;
    span.inside = row->inside;
    ++count_;
    if (table_->is_heard()) [[unlikely]]
      keep_text(span, text);
    return begun;
  }

  [[gnu::always_inline]] void end(Id id, std::int64_t time) {
    const Open& span = slots_[count_ - 1];
    if (span.id != id || !span.is_plain || time < span.start) [[unlikely]]
      return end_with_care(id, time);
    const std::uint64_t own_ns = unclaimed(span, time, claimed_ns_);
    claimed_ns_ += own_ns;
    span.row->add({static_cast<std::uint64_t>(span.start), static_cast<std::uint64_t>(time), own_ns});
    --count_;
  }

  /// For a span that counts, and whose time is withheld.
  void end_without_time(Id id) { end_with_care(id, slots_[position_of(id)].start); }
  /// The spans that begin inside it from now on depend on the table's `guess`.
  void interrupt(Id id, std::int64_t time, Index guess);
  /// It ended when it was interrupted, or it is still open.
  void settle(Id id, bool had_ended);
  /// Spans that are still open are left out.
  void finish();

 private:
  using Row = SpanTable::Row;
  enum class State : std::uint8_t { open, interrupted, ended };
  struct Open {
    Id id = 0;
    std::uint64_t lane = 0;
    std::int64_t start = 0;
    std::uint64_t claimed_before = 0;  ///< Or since, by spans that are not inside it.
    Row* row = nullptr;
    Index inside = 0;      ///< The path of a span that begins after it.
    bool is_plain = true;  ///< No member below is in use, and nothing waits for it.
    State state = State::open;
    Index guess = 0;
    Row* former_row = nullptr;
    std::int64_t moved_at = 0;
    std::uint64_t claimed = 0;
  };
  struct Ended {
    Id id;
    Row* row;
    std::uint64_t lane;
    SpanTable::Times times;
    bool is_settled = true;
    Id awaited = 0;  ///< A span that began inside it, and may yet count as its child.
    std::uint64_t own_ns_with_child = 0;
  };

  static std::uint64_t length(std::int64_t start, std::int64_t end) {
    return end < start ? 0 : static_cast<std::uint64_t>(end) - static_cast<std::uint64_t>(start);
  }
  static std::uint64_t unclaimed(const Open& span, std::int64_t until, std::uint64_t claimed) {
    const std::uint64_t whole = length(span.start, until);
    return whole - std::min(whole, claimed - span.claimed_before);
  }
  static bool is_brief(const Open& span, std::int64_t from, std::int64_t until) {
    return length(from, until) <= length(span.start, until) / 10;
  }
  [[nodiscard]] Place place_of(std::uint64_t lane) const { return {Span::Kind::channel, thread_, lane}; }
  /// Of the span at that position.
  [[gnu::always_inline]] Index path_of(std::size_t position) {
    if (position == 0) return 0;
    Open& before = slots_[position - 1];
    if (before.inside == SpanTable::unknown) [[unlikely]]
      before.inside = table_->path_inside(*before.row);
    return before.inside;
  }

  std::span<Open> open() { return {slots_.data(), count_}; }
  void grow();
  Row* find_row(const Open& slot, std::string_view text, std::uint64_t lane, Index path);
  void keep_text(Open& span, std::string_view text);
  std::size_t position_of(Id id);
  void end_with_care(Id id, std::int64_t time);
  void close(std::size_t position, std::int64_t time, State state);
  void move_later_spans(std::size_t position, std::int64_t time, std::uint64_t claim);
  void stop_waiting_for(const Open& span, std::int64_t time);
  void release(const Ended& ended);
  void remove_ended();

  SpanTable* table_;
  std::uint64_t thread_;
  Id last_id_ = 0;
  std::uint64_t claimed_ns_ = 0;
  /// The open spans by id, and then free slots, which are plain. One that has ended is followed by one that is not
  /// plain.
  std::vector<Open> slots_;
  std::size_t count_ = 0;
  std::size_t room_ = 0;
  std::size_t ended_ = 0;
  std::uint64_t moves_ = 0;
  std::vector<Ended> waiting_;
  std::map<Id, Ended> unsettled_;
  std::map<Id, std::string> texts_;
};

}  // namespace gatord::model
