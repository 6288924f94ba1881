#include "server/model/series_table.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "server/model/counter_identity.hpp"
#include "server/model/memory.hpp"

namespace gatord::model {
namespace {

using mock::HistoryPoint;
using mock::Series;
using protocol::DirectoryIndex;

constexpr std::size_t max_replaced_bytes = 8U << 20;

void merge(HistoryPoint& into, const HistoryPoint& later) {
  into = {later.timestamp_ns, into.samples + later.samples, into.raw_sum + later.raw_sum,
          std::min(into.raw_min, later.raw_min), std::max(into.raw_max, later.raw_max)};
}

/// Joins the points of a full history in pairs, so that it always spans the whole run and keeps every peak.
void halve(std::vector<HistoryPoint>& history) {
  for (std::size_t i = 0; i < history.size(); ++i) {
    if (i % 2 == 0)
      history[i / 2] = history[i];
    else
      merge(history[i / 2], history[i]);
  }
  history.resize((history.size() + 1) / 2);
}

/// All that two series must share to be one, but for the core.
auto meaning_of(const Series& series) {
  return std::tuple(series.category, series.name, series.device, series.counter_set, series.units, series.multiplier,
                    series.counter_class);
}

}  // namespace

SeriesTable::Detached SeriesTable::detach(std::size_t position, const CounterDescriptions& descriptions) {
  const SeriesStart& start = starts_[position];
  return {start.counter ? descriptions.of(*start.counter) : descriptions.of(states_[position].uid), states_[position],
          start, has_history() ? std::move(histories_[position]) : History()};
}

void SeriesTable::share_history_among(std::size_t series) {
  constexpr std::size_t fewest_points = 8;
  points_ = std::min(wanted_points_, history_budget_ / (series + 1));
  if (points_ < fewest_points) points_ = 0;
}

void SeriesTable::use_directory(const CounterDescriptions* before, const CounterDescriptions& now, Findings& findings) {
  const DirectoryIndex& directory = now.directory();
  share_history_among(directory.all_uids().size());
  if (states_.empty() && replaced_.empty()) return;
  std::multimap<decltype(meaning_of({})), const protocol::Counter*> by_meaning;
  for (const auto& entry : directory.counters())
    by_meaning.emplace(meaning_of(now.of(entry.counter->uid)), entry.counter);
  std::vector<bool> taken(protocol::uid_space);
  const auto new_uid = [&](const Series& series) -> std::optional<protocol::Uid> {
    if (directory.counter(series.uid) != nullptr) {
      const Series there = now.of(series.uid);
      if (there.core == series.core && meaning_of(there) == meaning_of(series)) return series.uid;
    }
    const auto [first, end] = by_meaning.equal_range(meaning_of(series));
    if (first == end || std::next(first) != end || series.core >= first->second->cores()) return std::nullopt;
    return static_cast<protocol::Uid>(first->second->uid + series.core);
  };

  std::vector<Detached> earlier = std::exchange(replaced_, {});
  for (std::size_t position = 0; position < states_.size(); ++position) earlier.push_back(detach(position, *before));
  states_.clear();
  starts_.clear();
  histories_.clear();
  std::size_t replaced_bytes = 0;
  for (Detached& series : earlier) {
    if (const std::optional<protocol::Uid> uid = new_uid(series.names); uid && !taken[*uid]) {
      taken[*uid] = true;
      states_.emplace_back(series.state).uid = *uid;
      starts_.push_back(series.start);
      if (wanted_points_ > 0) histories_.push_back(std::move(series.history));
      continue;
    }
    series.names.replaced = true;
    replaced_bytes += memory_of(series.names) + series.history.points.capacity() * sizeof(HistoryPoint);
    if (replaced_bytes <= max_replaced_bytes) {
      replaced_.push_back(std::move(series));
    } else {
      findings.add_loss(
          {protocol::Code::series_limit, findings.packet_offset(), "replaced counters",
           std::to_string(replaced_bytes) + " bytes of figures", "at most " + std::to_string(max_replaced_bytes)},
          {Findings::Figures::counters});
    }
  }
}

std::uint32_t SeriesTable::start(protocol::Uid uid, const SeriesStart& first) {
  states_.push_back({.last_timestamp_ns = first.timestamp_ns, .uid = uid});
  starts_.push_back(first);
  if (first.counter) share_history_among(states_.size());
  if (wanted_points_ > 0) histories_.emplace_back();
  return static_cast<std::uint32_t>(states_.size() - 1);
}

std::uint64_t SeriesTable::batch_limit(std::uint32_t position) const {
  if (!has_history()) return largest_batch;
  const auto& [points, per_point] = histories_[position];
  const bool has_room = !points.empty() && points.back().samples < per_point;
  return std::min(largest_batch, per_point - (has_room ? points.back().samples : 0));
}

void SeriesTable::add_point(std::uint32_t position, const HistoryPoint& point) {
  auto& [history, samples_per_point] = histories_[position];
  if (!history.empty() && history.back().samples < samples_per_point) return merge(history.back(), point);
  if (history.size() >= points_) {
    halve(history);
    samples_per_point *= 2;
  }
  history.push_back(point);
}

std::vector<Series> SeriesTable::release(const CounterDescriptions& descriptions) && {
  std::vector<Series> all;
  all.reserve(size());
  const auto add = [&all](Detached detached) {
    Series& series = all.emplace_back(std::move(detached.names));
    const SeriesState& state = detached.state;
    std::tie(series.samples, series.raw_sum, series.raw_min, series.raw_max, series.raw_last, series.last_capture) =
        std::tie(state.samples, state.sum, state.min, state.max, state.last, state.last_capture);
    std::tie(series.raw_first, series.first_timestamp_ns, series.last_timestamp_ns) =
        std::tie(detached.start.value, detached.start.timestamp_ns, state.last_timestamp_ns);
    series.saturated = state.carry != 0;
    if (series.saturated) series.raw_sum = state.carry > 0 ? INT64_MAX : INT64_MIN;
    series.history = std::move(detached.history.points);
    if (detached.start.counter) std::ranges::stable_sort(series.history, {}, &HistoryPoint::timestamp_ns);
  };
  for (std::size_t position = 0; position < states_.size(); ++position) add(detach(position, descriptions));
  for (Detached& series : replaced_) add(std::move(series));
  const auto order = [](const Series& series) {
    return std::tuple(series.uid, series.replaced, series.last_capture, series.core);
  };
  if (!std::ranges::is_sorted(all, {}, order)) std::ranges::stable_sort(all, {}, order);
  return all;
}

}  // namespace gatord::model
