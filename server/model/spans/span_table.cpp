#include "server/model/spans/span_table.hpp"

#include <optional>

#include <fmt/format.h>

namespace gatord::model {

SpanTable::SpanTable(std::size_t limit, Findings& findings, EventListener* listener)
    : limit_(limit),
      names_(std::make_shared<Names>(limit, findings, Findings::Figures::spans)),
      findings_(&findings),
      listener_(listener) {}

SpanTable SpanTable::draft(Findings& findings) const {
  SpanTable copy = *this;
  copy.findings_ = &findings;
  copy.listener_ = nullptr;
  return copy;
}

void SpanTable::make_room() {
  for (const Fact fact : {numbers_of_parents, threads, parents, lanes}) {
    if (size() >= limit_ / 4 + limit_ / 16 * fact) give_up(fact);
  }
}

SpanTable::Row& SpanTable::find(std::string_view text, const Place& place, Index path) {
  Index& recent = recent_[(support::quick_hash(text) + 9 * path + place.thread) % recent_.size()];
  if (rows_.empty() || !rows_[recent].is(text, place, path)) recent = row(names_->find(text), place, path).index;
  return rows_[recent];
}

SpanTable::Row& SpanTable::row(const Name& name, Place place, Index path) {
  if (!keeps(threads)) place.thread = 0;
  if (!keeps(parents)) path = 0;
  if (!keeps(lanes)) place.lane = 0;
  const auto [entry, is_new] = rows_by_key_.try_emplace({&name, path, place}, static_cast<Index>(rows_.size()));
  if (!is_new) return rows_[entry->second];
  make_room();
  Row& row = rows_.emplace_back(Row{entry->second, path, place, &name, name.text});
  row.next = &row;
  return row;
}

SpanTable::Index SpanTable::path_inside(const Row& row) {
  Index& inside = rows_[row.index].inside;
  if (inside == unknown) inside = extend(row.path, *row.name, 0);
  return inside;
}

SpanTable::Index SpanTable::extend(Index path, const Name& name, Index guess) {
  if (!keeps(parents)) return 0;
  const Path longer{path, keeps(numbers_of_parents) ? &name : name.family, guess};
  // A span that is directly inside one of its own name adds no level, so recursion can have any depth.
  if (paths_[path].name == longer.name && paths_[path].guess == guess) return path;
  if (const auto known = paths_by_key_.find(longer); known != paths_by_key_.end()) return known->second;
  std::size_t depth = 0;
  for (Index step = path; step != 0; step = paths_[step].parent) depth += paths_[step].guess == guess ? 1 : 0;
  if (depth == deepest) {
    guesses_[guess].is_too_deep = true;
    if (guess == 0) give_up(parents);
    return path;
  }
  make_room();
  paths_.push_back(longer);
  return paths_by_key_[longer] = static_cast<Index>(paths_.size() - 1);
}

SpanTable::Index SpanTable::add_guess() {
  make_room();
  if (keeps(parents)) guesses_.emplace_back();
  return static_cast<Index>(guesses_.size() - 1);
}

void SpanTable::settle(Index guess, bool had_ended) {
  guesses_[guess].had_ended = had_ended;
  if (!had_ended && guesses_[guess].is_too_deep) give_up(parents);
}

bool SpanTable::check_order(std::int64_t start, std::int64_t end) {
  if (end >= start) return true;
  findings_->add_loss({protocol::Code::end_before_start, findings_->packet_offset(), "end of a span",
                       std::to_string(end), fmt::format("at least its start, {}", start)},
                      {Findings::Figures::spans});
  return false;
}

void SpanTable::foresee(const mock::Agent& earlier) {
  mock::Agent doubts{.gaps = earlier.gaps};
  // The spans that are left beside a lost one are right.
  std::erase_if(doubts.gaps, [](const mock::Gap& gap) { return gap.figures == Findings::Figures::spans; });
  hindsight_ = std::make_shared<const mock::Agent>(std::move(doubts));
}

void SpanTable::add(const Row& row, const Place& place, const Times& times, std::string_view text, std::uint64_t job) {
  rows_[row.index].add(times);
  if (listener_ == nullptr) return;
  const Name& name = row.name->renamed != nullptr ? *row.name->renamed : *row.name;
  const auto is_known = [&](Findings::Figures figures) {
    return hindsight_->trust(figures, name.text) && hindsight_->trust(figures, name.family->text);
  };
  const std::optional<mock::Lane> lane = lane_of ? std::optional(lane_of(place)) : std::nullopt;
  listener_->on_span({.kind = place.kind,
                      .name = text.empty() ? name.text : text,
                      .thread = place.thread,
                      .start_ns = times.start_ns,
                      .end_ns = times.end_ns,
                      .has_time = is_known(Findings::Figures::span_times),
                      .family = name.family->text,
                      .lane = lane ? &*lane : nullptr,
                      .parent = row.path == 0 ? std::string_view() : paths_[row.path].name->text,
                      .own_ns = is_known(Findings::Figures::own_times) ? std::optional(times.own_ns) : std::nullopt,
                      .job = job});
}

bool SpanTable::saturated() const {
  Durations all;
  for (const Row& row : rows_) all.merge(row.whole);
  return all.saturated();
}

}  // namespace gatord::model
