#include "server/model/series_table.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "server/model/counter_identity.hpp"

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

/// All that two series must share to be one, but for the core.
auto meaning_of(const Series& series) {
  return std::tuple(series.category, series.name, series.device, series.counter_set, series.units, series.multiplier,
                    series.counter_class);
}

std::size_t weight_of(const Series& series) {
  return sizeof series + series.name.size() + series.category.size() + series.units.size() +
         series.history.capacity() * sizeof(HistoryPoint);
}

}  // namespace

void SeriesTable::use_directory(const DirectoryIndex& directory, const CounterDescriptions& descriptions,
                                Findings& findings) {
  constexpr std::size_t fewest_points = 8;
  points_ = wanted_points_ == 0 ? 0 : std::min(wanted_points_, history_budget_ / (directory.all_uids().size() + 1));
  if (points_ < fewest_points) points_ = 0;

  if (states_.empty() && replaced_.empty()) return;
  std::multimap<decltype(meaning_of({})), const protocol::Counter*> by_meaning;
  for (const auto& entry : directory.counters())
    by_meaning.emplace(meaning_of(descriptions.of(entry.counter->uid)), entry.counter);
  std::vector<bool> taken(protocol::uid_space);
  const auto new_uid = [&](const Series& series) -> std::optional<protocol::Uid> {
    if (directory.counter(series.uid) != nullptr) {
      const Series there = descriptions.of(series.uid);
      if (there.core == series.core && meaning_of(there) == meaning_of(series)) return series.uid;
    }
    const auto [first, end] = by_meaning.equal_range(meaning_of(series));
    if (first == end || std::next(first) != end || series.core >= first->second->cores()) return std::nullopt;
    return static_cast<protocol::Uid>(first->second->uid + series.core);
  };

  std::vector<SeriesState> earlier = std::exchange(replaced_, {});
  std::ranges::move(states_, std::back_inserter(earlier));
  states_.clear();
  positions_.clear();
  std::size_t replaced_bytes = 0;
  for (SeriesState& state : earlier) {
    Series& series = state.series;
    const std::optional<protocol::Uid> uid = new_uid(series);
    series.replaced = !uid || taken[*uid];
    if (uid && !series.replaced) {
      taken[*uid] = true;
      const Series now = descriptions.of(*uid);
      std::tie(series.uid, series.per_core, series.qualifier) = std::tie(now.uid, now.per_core, now.qualifier);
      positions_.emplace_back(*uid, static_cast<std::uint32_t>(states_.size()));
      states_.push_back(std::move(state));
    } else if ((replaced_bytes += weight_of(series)) <= max_replaced_bytes) {
      replaced_.push_back(std::move(state));
    } else {
      findings.add_loss(
          {protocol::Code::series_limit, findings.packet_offset(), "replaced counters",
           std::to_string(replaced_bytes) + " bytes of figures", "at most " + std::to_string(max_replaced_bytes)},
          {Findings::Figures::counters});
    }
  }
  std::ranges::sort(positions_);
}

std::uint32_t SeriesTable::locate(protocol::Uid uid, const CounterDescriptions& descriptions,
                                  std::uint64_t timestamp_ns, std::uint64_t offset) {
  auto found = std::ranges::lower_bound(positions_, std::pair(uid, std::uint32_t{0}));
  if (found == positions_.end() || found->first != uid) {
    found = positions_.emplace(found, uid, static_cast<std::uint32_t>(states_.size()));
    states_.push_back({.series = descriptions.of(uid), .first_offset = offset, .first_timestamp_ns = timestamp_ns});
  }
  return found->second;
}

void SeriesTable::add(std::uint32_t position, const Totals& totals, const Batch& batch) {
  SeriesState& state = states_[position];
  Series& series = state.series;
  series.samples += batch.captures;
  if (__builtin_add_overflow(series.raw_sum, totals.sum, &series.raw_sum)) series.raw_sum = UINT64_MAX;
  series.raw_min = std::min(series.raw_min, totals.min);
  series.raw_max = std::max(series.raw_max, totals.max);
  if (batch.last_capture >= series.last_capture) {
    series.last_capture = batch.last_capture;
    series.raw_last = totals.last;
  }
  state.time_advanced |= batch.timestamp_changes != 0 || batch.last_timestamp_ns != state.first_timestamp_ns;
  if (points_ > 0) add_to_history(state, {batch.last_timestamp_ns, batch.captures, totals.sum, totals.min, totals.max});
}

/// A full history joins its points in pairs, so it always spans the whole run and keeps every peak.
void SeriesTable::add_to_history(SeriesState& state, const HistoryPoint& point) const {
  std::vector<HistoryPoint>& history = state.series.history;
  if (!history.empty() && history.back().samples < state.samples_per_point) return merge(history.back(), point);
  if (history.size() >= points_) {
    for (std::size_t i = 0; i < history.size(); ++i) {
      if (i % 2 == 0)
        history[i / 2] = history[i];
      else
        merge(history[i / 2], history[i]);
    }
    history.resize((history.size() + 1) / 2);
    state.samples_per_point *= 2;
  }
  history.push_back(point);
}

std::uint64_t SeriesTable::raw_sum(std::string_view category, std::string_view name) const {
  std::uint64_t sum = 0;
  for (const SeriesState& state : states_)
    sum += state.series.name == name && state.series.category == category ? state.series.raw_sum : 0;
  return sum;
}

std::vector<Series> SeriesTable::release() && {
  std::vector<Series> all;
  all.reserve(states_.size() + replaced_.size());
  for (const auto& [uid, position] : positions_) all.push_back(std::move(states_[position].series));
  for (SeriesState& state : replaced_) all.push_back(std::move(state.series));
  if (!replaced_.empty())
    std::ranges::stable_sort(
        all, {}, [](const Series& series) { return std::tuple(series.uid, series.replaced, series.last_capture); });
  return all;
}

}  // namespace gatord::model
