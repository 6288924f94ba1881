#include "server/ingest/pipe/capture_reader.hpp"

#include <utility>

#include <fmt/format.h>

#include "server/ingest/pipe/directory_habits.hpp"

namespace gatord::ingest {

using protocol::CaptureView;
using protocol::Code;

void CaptureReader::use_directory(protocol::Directory directory) {
  if (model_.directory() != nullptr && sorted(*model_.directory()->directory()) == sorted(directory)) return;
  cache_.clear();
  note_habits(directory, model_.stream.release, findings_);
  model_.set_directory(std::move(directory));
}

void CaptureReader::echoed(protocol::PeriodicSelection selection) {
  cache_.clear();
  selection_.echoed(selection, model_.directory(), findings_);
  model_.stream.selection = std::move(selection);
}

void CaptureReader::echoed(protocol::JobSelection selection) {
  cache_.clear();
  selection_.echoed(std::move(selection), model_.directory(), findings_);
}

void CaptureReader::add(const protocol::Packet& packet) {
  const auto decoded = decode_capture(packet);
  findings_.add(decoded.problems);
  if (!decoded.value) return;
  const protocol::DirectoryIndex* directory = model_.directory();
  if (directory == nullptr)
    return findings_.add(
        {Code::wrong_order, packet.offset, "capture", "no valid directory before it", "a directory first"});

  const CaptureView& capture = *decoded.value;
  if (capture.size() > protocol::uid_space) {
    return findings_.add({Code::ragged_body, packet.offset + 4, "samples in a capture", std::to_string(capture.size()),
                          "at most one for each UID"});
  }
  const std::uint64_t samples_offset = packet.body_offset() + packet.body.size() - capture.samples.size();
  CaptureCache::List* list = cache_.add_if_known(capture);
  if (list == nullptr) {
    if (!is_declared(capture, samples_offset)) return;
    list = &cache_.add_new(capture);
  }
  if (capture.job)
    selection_.check(capture, samples_offset, *directory, findings_);
  else if (!list->clean && selection_.check(capture, samples_offset, *directory, findings_))
    list->mark_clean(packet);

  if (!capture.job && model_.listener() == nullptr) return;
  std::vector<protocol::Sample> samples(capture.size());
  for (std::size_t i = 0; i < samples.size(); ++i) samples[i] = capture[i];
  const model::Capture values{capture.timestamp_ns, capture.job, samples};
  if (capture.job) model_.jobs.add(values, *capture.job, findings_);
  if (model_.listener() != nullptr) model_.listener()->on_capture(values);
}

bool CaptureReader::is_declared(const CaptureView& capture, std::uint64_t samples_offset) {
  for (std::size_t i = 0; i < capture.size(); ++i) {
    if (model_.directory()->counter(capture[i].uid) != nullptr) continue;
    findings_.add({Code::undeclared_counter, samples_offset + i * protocol::sample_size, "captured UID",
                   std::to_string(capture[i].uid), "a UID in the directory"});
    return false;
  }
  return true;
}

void CaptureReader::finish() {
  // Two captures may well share a timestamp.
  constexpr std::uint64_t fewest_samples = 3;
  cache_.clear();
  model_.jobs.abandon_open(findings_);
  for (const model::SeriesState& state : model_.series.states()) {
    if (state.time_advanced || state.series.samples < fewest_samples) continue;
    findings_.add_earlier(
        {selection_.is_period(state.first_timestamp_ns) ? Code::period_as_timestamp : Code::stuck_timestamps,
         state.first_offset, "capture timestamp",
         fmt::format("{} in all {} samples of {}", state.first_timestamp_ns, state.series.samples,
                     protocol::excerpt(state.series.name)),
         "a time that advances"});
  }
}

}  // namespace gatord::ingest
