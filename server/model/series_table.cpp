#include "server/model/series_table.hpp"

#include <algorithm>
#include <utility>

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

bool is_same_counter(const Series& series, const DirectoryIndex::Entry* entry) {
  if (entry == nullptr) return false;
  const protocol::Counter& counter = *entry->counter;
  return series.name == counter.name && series.category == entry->category->name && series.units == counter.units &&
         series.multiplier == counter.multiplier && series.counter_class == counter.counter_class &&
         series.core + counter.uid == series.uid;
}

}  // namespace

void SeriesTable::use_directory(const DirectoryIndex& directory, Findings& findings) {
  constexpr std::size_t fewest_points = 8;
  points_ = wanted_points_ == 0 ? 0 : std::min(wanted_points_, history_budget_ / (directory.all_uids().size() + 1));
  if (points_ < fewest_points) points_ = 0;

  std::vector<SeriesState> kept;
  positions_.clear();
  for (SeriesState& state : states_) {
    Series& series = state.series;
    if (is_same_counter(series, directory.counter(series.uid))) {
      positions_.emplace_back(series.uid, static_cast<std::uint32_t>(kept.size()));
      kept.push_back(std::move(state));
      continue;
    }
    replaced_bytes_ += sizeof series + series.name.size() + series.category.size() + series.units.size() +
                       series.history.capacity() * sizeof(HistoryPoint);
    series.replaced = true;
    if (replaced_bytes_ <= max_replaced_bytes) {
      replaced_.push_back(std::move(series));
    } else {
      findings.add({protocol::Code::series_limit, findings.packet_offset(), "replaced counters",
                    std::to_string(replaced_bytes_) + " bytes of figures",
                    "at most " + std::to_string(max_replaced_bytes)});
    }
  }
  states_ = std::move(kept);
  std::ranges::sort(positions_);
}

std::uint32_t SeriesTable::locate(protocol::Uid uid, const DirectoryIndex::Entry& entry, std::uint64_t timestamp_ns,
                                  std::uint64_t offset) {
  auto found = std::ranges::lower_bound(positions_, std::pair(uid, std::uint32_t{0}));
  if (found == positions_.end() || found->first != uid) {
    const protocol::Counter& counter = *entry.counter;
    found = positions_.emplace(found, uid, static_cast<std::uint32_t>(states_.size()));
    states_.push_back({.series = {.uid = uid,
                                  .core = static_cast<std::uint32_t>(uid - counter.uid),
                                  .per_core = counter.cores() > 1,
                                  .counter_class = counter.counter_class,
                                  .name = counter.name,
                                  .category = entry.category->name,
                                  .units = counter.units,
                                  .multiplier = counter.multiplier},
                       .first_offset = offset,
                       .first_timestamp_ns = timestamp_ns});
  }
  return found->second;
}

void SeriesTable::add(std::uint32_t position, const Totals& totals, const Batch& batch) {
  SeriesState& state = states_[position];
  Series& series = state.series;
  series.samples += batch.captures;
  series.raw_sum += totals.sum;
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
  for (Series& series : replaced_) all.push_back(std::move(series));
  if (!replaced_.empty()) std::ranges::stable_sort(all, {}, &Series::uid);
  return all;
}

}  // namespace gatord::model
