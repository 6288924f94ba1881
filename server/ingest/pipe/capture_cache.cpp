#include "server/ingest/pipe/capture_cache.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace gatord::ingest {

using protocol::CaptureView;

CaptureCache::CaptureCache(model::AgentModel& model, UidTable& uids, Kernel kernel)
    : model_(model), uids_(uids), kernel_(kernel) {
  model_.add_held_samples = [this](model::SeriesTable& series) {
    for (const auto& list : lists_) {
      if (list) add_batch(*list, series);
    }
  };
}

void CaptureCache::hold(const CaptureView& capture, unsigned required_flag) {
  const auto place = static_cast<std::size_t>(std::find(lists_.begin(), lists_.end(), nullptr) - lists_.begin());
  if (place == max_lists) return;
  if (place == lists_.size()) lists_.emplace_back();
  lists_[place] = std::make_unique<List>();
  List& list = *lists_[place];
  list.series.reserve(capture.size());
  for (std::size_t i = 0; i < capture.size(); ++i) {
    UidEntry& entry = uids_[capture[i].uid];
    // A UID that is in the list twice would get its samples out of order.
    if (entry.is_held()) return forget(lists_[place]);
    entry.clear(UidEntry::direct);
    entry.list = static_cast<std::uint8_t>(place);
    list.series.push_back(entry.series);
  }
  list.order = capture.order;
  list.required_flag = required_flag;
  list.first_timestamp_ns = capture.timestamp_ns;
  list.accumulator.assign(capture, kernel_);
  const auto length = static_cast<std::uint32_t>(list.accumulator.packet_size() - protocol::header_size);
  list.header = std::bit_cast<std::uint64_t>(
      std::array{reorder(protocol::Header::of(protocol::PacketKind::periodic_capture).word, list.order),
                 reorder(length, list.order)});
  fold(list);
}

void CaptureCache::add_batch(const List& list, model::SeriesTable& series) {
  for (std::size_t i = 0; i < list.series.size() && list.batch.captures > 0; ++i) {
    series.add(list.series[i], list.accumulator.totals(i), list.batch);
    if (series.has_history()) series.add_to_history(list.series[i], list.accumulator.totals(i), list.batch);
  }
}

void CaptureCache::fold(List& list) {
  add_batch(list, model_.series);
  list.accumulator.reset_totals();
  list.batch = {};
  list.batch_limit = model::SeriesTable::largest_batch;
  for (const std::uint32_t position : list.series)
    list.batch_limit = std::min(list.batch_limit, model_.series.batch_limit(position));
}

void CaptureCache::forget(std::unique_ptr<List>& list) {
  add_batch(*list, model_.series);
  for (const std::uint32_t position : list->series)
    uids_[model_.series.states()[position].uid].flags |= UidEntry::direct;
  list.reset();
  last_list_ = nullptr;
}

void CaptureCache::release(const UidEntry& entry) { forget(lists_[entry.list]); }

void CaptureCache::clear() {
  for (auto& list : lists_) {
    if (list) forget(list);
  }
  lists_.clear();
}

}  // namespace gatord::ingest
