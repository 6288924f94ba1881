#include "server/ingest/pipe/capture_reader.hpp"

#include <fmt/format.h>

namespace gatord::profile {
namespace {

using protocol::CaptureView;
using protocol::Code;
using protocol::DirectoryIndex;

std::string outline(const DirectoryIndex& index) {
  return fmt::format("{} devices, {} sets and {} counters", index.directory()->devices.size(),
                     index.directory()->counter_sets.size(), index.counters().size());
}

}  // namespace

void Captures::use_directory(protocol::Directory directory) {
  if (directory_ && sorted(*directory_->directory()) == sorted(directory)) return;
  DirectoryIndex index(std::make_shared<const protocol::Directory>(std::move(directory)));
  if (directory_) {
    findings_.add({Code::directory_changed, findings_.packet_offset(), "directory", "other records: " + outline(index),
                   "the same as before: " + outline(*directory_)});
  }
  forget_lists();
  series_.use_directory(index, findings_);
  directory_ = std::move(index);
}

void Captures::add(const protocol::Packet& packet) {
  const auto decoded = decode_capture(packet);
  findings_.add(decoded.problems);
  if (!decoded.value) return;
  if (!directory_)
    return findings_.add(
        {Code::wrong_order, packet.offset, "capture", "no valid directory before it", "a directory first"});

  const CaptureView& capture = *decoded.value;
  if (capture.size() > protocol::uid_space) {
    return findings_.add({Code::ragged_body, packet.offset + 4, "samples in a capture", std::to_string(capture.size()),
                          "at most one for each UID"});
  }
  const std::uint64_t samples_offset = packet.body_offset() + packet.body.size() - capture.samples.size();
  List* list = add_to_known_list(capture);
  if (list == nullptr) list = add_to_new_list(capture, samples_offset, *directory_);
  if (list == nullptr) return;

  if (capture.job) {
    selection_.check(capture, samples_offset, *directory_, findings_);
  } else if (!list->clean) {
    list->clean = selection_.check(capture, samples_offset, *directory_, findings_);
    list->order = packet.order;
    list->header =
        std::bit_cast<std::uint64_t>(std::array{reorder(packet.header.word, packet.order),
                                                reorder(static_cast<std::uint32_t>(packet.body.size()), packet.order)});
  }
  if (last_list_ != nullptr) last_list_->next = list;
  tally(*list, capture.timestamp_ns);
  if (capture.job) jobs_.add(capture, *capture.job, findings_);
  if (observer_ != nullptr) observer_->on_capture(capture, *directory_);
}

inline std::size_t Captures::add_run(List& list, protocol::Bytes input) {
  // The kernels go over a run once for each block, so it should fit in the fastest cache.
  constexpr std::size_t longest_run = 16U << 10;
  const std::size_t size = list.lanes.packet_size();
  if (size > input.size() || protocol::load<std::uint64_t>(input.data(), protocol::native_order) != list.header ||
      !list.clean)
    return 0;

  Lanes::Run run{input.data(), 1, list.header, reorder(list.first_timestamp_ns, list.order)};
  if (list.next == &list && size < longest_run) {
    run.count =
        std::min<std::uint64_t>(std::min(input.size(), longest_run) / size, list.batch_limit - list.batch.captures);
  }
  const std::size_t count = list.lanes.add(run);
  if (count == 0) return 0;
  last_list_->next = &list;
  list.batch.timestamp_changes |= run.timestamp_changes;
  tally(list, protocol::load<std::uint64_t>(&input[(count - 1) * size + protocol::header_size], list.order), count);
  return count * size;
}

std::size_t Captures::add_known(protocol::Bytes input) {
  if (last_list_ == nullptr) return 0;
  const protocol::Bytes usable = input.first(input.size() - std::min(input.size(), Lanes::block_size));
  for (std::size_t at = 0;;) {
    std::size_t size = add_run(*last_list_->next, usable.subspan(at));
    for (auto list = lists_.begin(); size == 0 && list != lists_.end(); ++list)
      size = add_run(**list, usable.subspan(at));
    if (size == 0) return at;
    at += size;
  }
}

Captures::List* Captures::add_to_known_list(const CaptureView& capture) {
  for (const auto& list : lists_) {
    if (list->lanes.add(capture.samples)) return list.get();
  }
  return nullptr;
}

Captures::List* Captures::add_to_new_list(const CaptureView& capture, std::uint64_t samples_offset,
                                          const DirectoryIndex& directory) {
  for (std::size_t i = 0; i < capture.size(); ++i) {
    if (directory.counter(capture[i].uid) != nullptr) continue;
    findings_.add({Code::undeclared_counter, samples_offset + i * protocol::sample_size, "captured UID",
                   std::to_string(capture[i].uid), "a UID in the directory"});
    return nullptr;
  }
  if (lists_.size() == max_lists || lanes_ + capture.size() > max_lanes) forget_lists();
  List& list = *lists_.emplace_back(std::make_unique<List>());
  lanes_ += capture.size();
  list.first_timestamp_ns = capture.timestamp_ns;
  list.series.reserve(capture.size());
  for (std::size_t i = 0; i < capture.size(); ++i) {
    const protocol::Uid uid = capture[i].uid;
    list.series.push_back(
        series_.locate(uid, *directory.counter(uid), capture.timestamp_ns, findings_.packet_offset()));
  }
  list.lanes.assign(capture, kernel_);
  list.lanes.add(capture.samples);
  return &list;
}

void Captures::add_batch(const List& list, SeriesTable& series) {
  if (list.batch.captures == 0) return;
  for (std::size_t i = 0; i < list.series.size(); ++i) series.add(list.series[i], list.lanes.totals(i), list.batch);
}

void Captures::fold(List& list) {
  add_batch(list, series_);
  list.lanes.reset_totals();
  list.batch = {};
  list.batch_limit = UINT64_MAX;
  for (const std::uint32_t position : list.series)
    list.batch_limit = std::min(list.batch_limit, series_.batch_limit(position));
}

void Captures::forget_lists() {
  for (const auto& list : lists_) add_batch(*list, series_);
  lists_.clear();
  lanes_ = 0;
  last_list_ = nullptr;
}

void Captures::finish() {
  // Two captures may well share a timestamp.
  constexpr std::uint64_t fewest_samples = 3;
  forget_lists();
  jobs_.abandon_open(findings_);
  for (const SeriesState& state : series_.states()) {
    if (state.time_advanced || state.series.samples < fewest_samples) continue;
    findings_.add_earlier(
        {selection_.is_period(state.first_timestamp_ns) ? Code::period_as_timestamp : Code::stuck_timestamps,
         state.first_offset, "capture timestamp",
         fmt::format("{} in all {} samples of {}", state.first_timestamp_ns, state.series.samples,
                     protocol::excerpt(state.series.name)),
         "a time that advances"});
  }
}

void Captures::describe(mock::Agent& agent) const {
  agent.has_directory = directory_.has_value();
  if (directory_) agent.directory = directory_->directory();
  agent.selection = selection_.periodic();
  agent.capture_count = count_;
  agent.jobs = jobs_.snapshot();
  // Folding into a copy keeps the final figures independent of when anyone looked.
  SeriesTable series = series_;
  for (const auto& list : lists_) add_batch(*list, series);
  agent.series = std::move(series).release();
}

}  // namespace gatord::profile
