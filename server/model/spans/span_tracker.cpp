#include "server/model/spans/span_tracker.hpp"

#include <algorithm>
#include <span>
#include <utility>

namespace gatord::model {

void SpanTracker::grow() {
  room_ = 2 * room_ + 4;
  slots_.resize(room_);
}

SpanTable::Row* SpanTracker::find_row(const Open& slot, std::string_view text, std::uint64_t lane, Index path) {
  Row* row = &table_->find(text, place_of(lane), path);
  if (slot.row != nullptr) slot.row->next = row;
  return row;
}

void SpanTracker::keep_text(Open& span, std::string_view text) {
  span.is_plain = false;
  if (span.row->name->is_fold) texts_.emplace(span.id, text.substr(0, Names::longest_name));
}

std::size_t SpanTracker::position_of(Id id) {
  return static_cast<std::size_t>(std::ranges::lower_bound(open(), id, {}, &Open::id) - open().begin());
}

void SpanTracker::end_with_care(Id id, std::int64_t time) {
  close(position_of(id), time, State::ended);
  remove_ended();
}

void SpanTracker::interrupt(Id id, std::int64_t time, Index guess) {
  const std::size_t position = position_of(id);
  slots_[position].guess = guess;
  close(position, time, State::interrupted);
}

void SpanTracker::close(std::size_t position, std::int64_t time, State state) {
  constexpr std::size_t most_waiting = 256;
  constexpr std::uint64_t most_moves_for_a_span = 64;
  Open& span = slots_[position];
  stop_waiting_for(span, time);
  const bool stays = span.former_row != nullptr && is_brief(span, span.moved_at, time);
  Ended ended{
      span.id,
      stays ? span.former_row : span.row,
      span.lane,
      {static_cast<std::uint64_t>(span.start), static_cast<std::uint64_t>(time), unclaimed(span, time, claimed_ns_)},
      state == State::ended};
  span.state = state;
  span.is_plain = false;

  // Spans that seldom nest would cost each end as much as there are open ones.
  moves_ += count_ - position - 1;
  const bool is_tangled = moves_ > most_moves_for_a_span * (last_id_ + most_waiting) || waiting_.size() >= most_waiting;
  if (is_tangled) {
    table_->give_up(SpanTable::parents);
    table_->give_up(SpanTable::own_times);
    return release(ended);
  }
  std::uint64_t claim = ended.times.own_ns;
  const std::span later = open().subspan(position + 1);
  if (const auto next = std::ranges::find(later, State::open, &Open::state); next != later.end()) {
    ended.awaited = next->id;
    ended.own_ns_with_child = unclaimed(span, std::min(next->start, time), next->claimed_before);
    claim = ended.own_ns_with_child;
  }
  claim -= std::min(claim, span.claimed);
  span.claimed = claim;
  claimed_ns_ += claim;
  move_later_spans(position, time, claim);
  if (ended.awaited != 0)
    waiting_.push_back(ended);
  else
    release(ended);
}

void SpanTracker::move_later_spans(std::size_t position, std::int64_t time, std::uint64_t claim) {
  for (; position < count_; ++position) {
    Open& span = slots_[position];
    const Index path = path_of(position);
    span.claimed_before += claim;
    span.is_plain = false;
    span.inside = span.state == State::interrupted ? table_->extend(path, *span.row->name, span.guess) : path;
    if (span.state != State::open) continue;
    if (span.former_row == nullptr || !is_brief(span, span.moved_at, time)) {
      span.former_row = span.row;
      span.moved_at = time;
    }
    span.row = &table_->row(*span.row->name, place_of(span.lane), path);
    span.inside = SpanTable::unknown;
  }
}

void SpanTracker::stop_waiting_for(const Open& span, std::int64_t time) {
  if (waiting_.empty()) return;
  const auto is_for_it = [&](const Ended& parent) { return parent.awaited == span.id; };
  for (Ended& parent : waiting_) {
    if (!is_for_it(parent)) continue;
    if (is_brief(span, static_cast<std::int64_t>(parent.times.end_ns), time))
      parent.times.own_ns = parent.own_ns_with_child;
    release(parent);
  }
  std::erase_if(waiting_, is_for_it);
}

void SpanTracker::release(const Ended& ended) {
  if (!ended.is_settled) {
    unsettled_.emplace(ended.id, ended);
    return;
  }
  const auto start = static_cast<std::int64_t>(ended.times.start_ns);
  const auto end = static_cast<std::int64_t>(ended.times.end_ns);
  const auto text = texts_.extract(ended.id);
  if (table_->check_order(start, end))
    table_->add(*ended.row, place_of(ended.lane), ended.times, text ? text.mapped() : std::string_view());
}

void SpanTracker::settle(Id id, bool had_ended) {
  const std::size_t position = position_of(id);
  Open& span = slots_[position];
  auto unsettled = unsettled_.extract(id);
  if (!had_ended) {
    std::erase_if(waiting_, [id](const Ended& ended) { return ended.id == id; });
    span.state = State::open;
    span.row = &table_->row(*span.row->name, place_of(span.lane), path_of(position));
    span.inside = SpanTable::unknown;
    return;
  }
  Ended& ended = unsettled ? unsettled.mapped() : *std::ranges::find(waiting_, id, &Ended::id);
  ended.is_settled = true;
  if (unsettled) release(ended);
  span.state = State::ended;
  if (position + 1 < count_) slots_[position + 1].is_plain = false;
  remove_ended();
}

/// For after each end.
void SpanTracker::remove_ended() {
  ++ended_;
  const std::size_t before = count_;
  for (; count_ > 0 && slots_[count_ - 1].state == State::ended; --count_) --ended_;
  if (2 * ended_ > count_) {
    count_ -= std::ranges::remove(open(), State::ended, &Open::state).size();
    ended_ = 0;
  }
  for (Open& slot : std::span(slots_).subspan(count_, before - count_)) {
    slot.is_plain = true;
    slot.state = State::open;
    slot.former_row = nullptr;
    slot.claimed = 0;
  }
}

void SpanTracker::finish() {
  for (const Ended& ended : std::exchange(waiting_, {})) release(ended);
}

}  // namespace gatord::model
