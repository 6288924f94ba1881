#include "server/ingest/pipe/capture_cache.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace gatord::ingest {

using protocol::CaptureView;
using protocol::load;

void CaptureCache::List::mark_clean(const protocol::Packet& packet) {
  clean = true;
  order = packet.order;
  header = std::bit_cast<std::uint64_t>(
      std::array{reorder(packet.header.word, order), reorder(static_cast<std::uint32_t>(packet.body.size()), order)});
}

CaptureCache::CaptureCache(model::AgentModel& model, Kernel kernel) : model_(model), kernel_(kernel) {
  model_.add_held_samples = [this](model::SeriesTable& series) {
    for (const auto& list : lists_) add_batch(*list, series);
  };
}

inline void CaptureCache::count(List& list, std::uint64_t timestamp_ns, std::size_t captures) {
  if (last_list_ != nullptr) last_list_->next = &list;
  last_list_ = &list;
  list.batch.last_capture = model_.stream.captures += captures;
  list.batch.last_timestamp_ns = timestamp_ns;
  list.batch.timestamp_changes |= timestamp_ns ^ list.first_timestamp_ns;
  list.batch.captures += captures;
  if (list.batch.captures >= list.batch_limit) fold(list);
}

inline std::size_t CaptureCache::add_run(List& list, protocol::Bytes input) {
  // The kernels go over a run once for each block, so it should fit in the fastest cache.
  constexpr std::size_t longest_run = 16U << 10;
  const std::size_t size = list.accumulator.packet_size();
  if (size > input.size() || load<std::uint64_t>(input.data(), protocol::native_order) != list.header || !list.clean)
    return 0;

  CaptureAccumulator::Run run{input.data(), 1, list.header, reorder(list.first_timestamp_ns, list.order)};
  if (list.next == &list && size < longest_run) {
    run.count =
        std::min<std::uint64_t>(std::min(input.size(), longest_run) / size, list.batch_limit - list.batch.captures);
  }
  const std::size_t taken = list.accumulator.add(run);
  if (taken == 0) return 0;
  list.batch.timestamp_changes |= run.timestamp_changes;
  count(list, load<std::uint64_t>(&input[(taken - 1) * size + CaptureLayout::timestamp], list.order), taken);
  return taken * size;
}

std::size_t CaptureCache::add_known(protocol::Bytes input) {
  if (last_list_ == nullptr) return 0;
  const protocol::Bytes usable = input.first(input.size() - std::min(input.size(), CaptureAccumulator::block_size));
  for (std::size_t at = 0;;) {
    std::size_t size = add_run(*last_list_->next, usable.subspan(at));
    for (auto list = lists_.begin(); size == 0 && list != lists_.end(); ++list)
      size = add_run(**list, usable.subspan(at));
    if (size == 0) return at;
    at += size;
  }
}

CaptureCache::List* CaptureCache::add_if_known(const CaptureView& capture) {
  for (const auto& list : lists_) {
    if (!list->accumulator.add(capture.samples)) continue;
    count(*list, capture.timestamp_ns);
    return list.get();
  }
  return nullptr;
}

CaptureCache::List& CaptureCache::add_new(const CaptureView& capture) {
  if (lists_.size() == max_lists || uids_ + capture.size() > max_uids) clear();
  List& list = *lists_.emplace_back(std::make_unique<List>());
  uids_ += capture.size();
  list.first_timestamp_ns = capture.timestamp_ns;
  list.series.reserve(capture.size());
  for (std::size_t i = 0; i < capture.size(); ++i) {
    const protocol::Uid uid = capture[i].uid;
    list.series.push_back(
        model_.series.locate(uid, model_.descriptions(), capture.timestamp_ns, model_.findings.packet_offset()));
  }
  list.accumulator.assign(capture, kernel_);
  list.accumulator.add(capture.samples);
  count(list, capture.timestamp_ns);
  return list;
}

void CaptureCache::add_batch(const List& list, model::SeriesTable& series) {
  if (list.batch.captures == 0) return;
  for (std::size_t i = 0; i < list.series.size(); ++i)
    series.add(list.series[i], list.accumulator.totals(i), list.batch);
}

void CaptureCache::fold(List& list) {
  add_batch(list, model_.series);
  list.accumulator.reset_totals();
  list.batch = {};
  list.batch_limit = model::SeriesTable::largest_batch;
  for (const std::uint32_t position : list.series)
    list.batch_limit = std::min(list.batch_limit, model_.series.batch_limit(position));
}

void CaptureCache::clear() {
  for (const auto& list : lists_) add_batch(*list, model_.series);
  lists_.clear();
  uids_ = 0;
  last_list_ = nullptr;
}

}  // namespace gatord::ingest
