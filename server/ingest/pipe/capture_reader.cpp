#include "server/ingest/pipe/capture_reader.hpp"

#include <utility>

#include <fmt/format.h>

#include "server/ingest/pipe/directory_habits.hpp"

namespace gatord::ingest {

using protocol::ByteOrder;
using protocol::CaptureView;
using protocol::Code;
using protocol::PacketKind;
using protocol::detail::JobCaptureLayout;

void CaptureReader::use_directory(protocol::Directory directory) {
  if (model_.directory() != nullptr && sorted(*model_.directory()->directory()) == sorted(directory)) return;
  cache_.clear();
  note_habits(directory, model_.stream.release, findings_);
  const std::vector<model::SeriesState>& states = model_.series.states();
  for (const model::SeriesState& state : states)
    uids_[state.uid].clear(UidEntry::sampled | UidEntry::in_set | UidEntry::later_core);
  model_.set_directory(std::move(directory));
  for (std::uint32_t position = 0; position < states.size(); ++position) enter(states[position].uid, position);
}

void CaptureReader::enter(protocol::Uid uid, std::uint32_t series) {
  const protocol::DirectoryIndex& directory = *model_.directory();
  const protocol::Counter& counter = *directory.counter(uid)->counter;
  const protocol::CounterSet* set = directory.counter_set(counter.counter_set_uid);
  UidEntry& entry = uids_.add(uid);
  entry.series = static_cast<std::uint16_t>(series);
  entry.set = static_cast<std::uint16_t>(set != nullptr ? set - directory.directory()->counter_sets.data() : 0);
  entry.flags |= UidEntry::sampled;
  if (set != nullptr && set->count != 0) entry.flags |= UidEntry::in_set;
  if (uid != counter.uid) entry.flags |= UidEntry::later_core;
}

// These two are inlined, and hand on only copies of the capture, so that the fast path keeps its byte order a constant.
[[gnu::always_inline]] inline CaptureReader::Survey CaptureReader::survey(const CaptureView& capture) {
  Survey found;
  for (std::size_t i = 0, size = capture.size(); i < size; ++i) {
    const protocol::Uid uid = capture[i].uid;
    found.all_flags &= uids_[uid].flags;
    found.any_flags |= uids_[uid].flags;
    found.signature = 3 * found.signature + uid;
  }
  return found;
}

[[gnu::always_inline]] inline void CaptureReader::add_samples(const CaptureView& capture, const Survey& found,
                                                              bool clean) {
  const std::size_t size = capture.size();
  for (std::size_t i = 0; (found.any_flags & UidEntry::held) != 0 && i < size; ++i) {
    if (const UidEntry& entry = uids_[capture[i].uid]; (entry.flags & UidEntry::held) != 0) cache_.release(entry);
  }
  model::SeriesTable& series = model_.series;
  const model::Batch batch{1, ++model_.stream.captures, capture.timestamp_ns};
  for (std::size_t i = 0; i < size; ++i) {
    const auto [uid, value] = capture[i];
    const std::uint32_t position = uids_[uid].series;
    if (series.states()[position].last_capture == batch.last_capture) [[unlikely]]
      gatord_.note_repeated_uid(findings_.packet_offset());
    series.add(position, {value, value, value, value}, batch);
  }
  for (std::size_t i = 0; series.has_history() && i < size; ++i) {
    const auto [uid, value] = capture[i];
    series.add_to_history(uids_[uid].series, {value, value, value, value}, batch);
  }
  if (capture.job) return model_.jobs.add(CaptureView(capture), findings_);
  if (!clean || !use_cache_ || size == 0) return;

  UidEntry& first = uids_[capture[0].uid];
  const auto signature = static_cast<std::uint8_t>(found.signature);
  first.repeats = std::exchange(first.signature, signature) == signature ? first.repeats + 1 : 0;
  if (first.repeats < CaptureCache::repeats_to_hold) return;
  first.repeats = 0;
  cache_.hold(CaptureView(capture));
}

template <ByteOrder Order>
std::size_t CaptureReader::add_usual(protocol::Bytes input, std::uint64_t offset, std::size_t longest) {
  using protocol::load;
  std::size_t at = 0;
  while (input.size() - at >= JobCaptureLayout::samples) {
    const protocol::Bytes rest = input.subspan(at);
    const protocol::Header header{load<std::uint32_t>(rest.data(), Order)};
    if ((header.word & GatordRules::forbidden_header_bits) != 0 && gatord_.accepts()) break;
    const PacketKind kind = header.kind();
    const bool periodic = kind == PacketKind::periodic_capture;
    if (!periodic && kind != PacketKind::capture_before_job && kind != PacketKind::capture_after_job) break;
    if (const UidEntry& first = uids_[load<protocol::Uid>(&rest[CaptureLayout::samples], Order)];
        periodic && (first.flags & UidEntry::held) != 0) {
      const std::size_t taken = cache_.add_run(first, rest);
      at += taken;
      if (taken > 0) continue;
    }

    const std::size_t length = load<std::uint32_t>(&rest[4], Order);
    const std::size_t size = protocol::header_size + length;
    const std::size_t start = periodic ? CaptureLayout::samples : JobCaptureLayout::samples;
    if (length > longest || size > rest.size() || size < start || (size - start) % protocol::sample_size != 0) break;
    CaptureView capture{
        load<std::uint64_t>(&rest[CaptureLayout::timestamp], Order), {}, rest.subspan(start, size - start), Order};
    if (!periodic) {
      capture.job = {kind == PacketKind::capture_before_job ? protocol::JobPhase::before : protocol::JobPhase::after,
                     load<std::uint64_t>(&rest[JobCaptureLayout::object_id], Order)};
    }
    const Survey found = survey(capture);
    const unsigned echoed = selection_.required_flag(capture);
    if ((~found.all_flags & (echoed | UidEntry::sampled)) != 0) break;
    // The last capture of a read has no room after it for a run.
    if ((found.all_flags & UidEntry::held) == 0 || !cache_.add_if_held(CaptureView(capture))) {
      if (echoed == 0 && (found.any_flags & UidEntry::in_set) != 0 &&
          !selection_.surely_fits_sets(CaptureView(capture), *model_.directory()))
        break;
      findings_.enter_packet(offset + at);
      add_samples(capture, found, true);
    }
    at += size;
  }
  return at;
}

std::size_t CaptureReader::add_usual(protocol::Bytes input, std::uint64_t offset, std::size_t longest,
                                     ByteOrder order) {
  if (model_.directory() == nullptr) return 0;
  longest = std::min(longest, protocol::uid_space * protocol::sample_size);
  return order == ByteOrder::little ? add_usual<ByteOrder::little>(input, offset, longest)
                                    : add_usual<ByteOrder::big>(input, offset, longest);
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
  if (cache_.add_if_held(capture) || !start_series(capture, samples_offset)) return;
  const bool clean = selection_.check(capture, samples_offset, *directory, findings_);
  add_samples(capture, survey(capture), clean);

  if (model_.listener() == nullptr) return;
  std::vector<protocol::Sample> samples(capture.size());
  for (std::size_t i = 0; i < samples.size(); ++i) samples[i] = capture[i];
  model_.listener()->on_capture({capture.timestamp_ns, capture.job, samples});
}

bool CaptureReader::start_series(const CaptureView& capture, std::uint64_t samples_offset) {
  const auto is_new = [&](std::size_t i) { return (uids_[capture[i].uid].flags & UidEntry::sampled) == 0; };
  bool any_new = false;
  for (std::size_t i = 0; i < capture.size(); ++i) {
    if (!is_new(i)) continue;
    any_new = true;
    if (model_.directory()->counter(capture[i].uid) != nullptr) continue;
    findings_.add({Code::undeclared_counter, samples_offset + i * protocol::sample_size, "captured UID",
                   std::to_string(capture[i].uid), "a UID in the directory"});
    return false;
  }
  if (any_new) gatord_.check_clock(capture.timestamp_ns);
  for (std::size_t i = 0; any_new && i < capture.size(); ++i) {
    if (is_new(i))
      enter(capture[i].uid, model_.series.start(capture[i], capture.timestamp_ns, findings_.packet_offset()));
  }
  return true;
}

void CaptureReader::finish() {
  // Two captures may well share a timestamp.
  constexpr std::uint64_t fewest_samples = 3;
  cache_.clear();
  model_.jobs.abandon_open(findings_);
  for (const model::SeriesState& state : model_.series.states()) {
    if (state.timestamp_changes != 0 || state.samples < fewest_samples) continue;
    findings_.add_earlier(
        {selection_.is_period(state.first_timestamp_ns) ? Code::period_as_timestamp : Code::stuck_timestamps,
         state.first_offset, "capture timestamp",
         fmt::format("{} in all {} samples of {}", state.first_timestamp_ns, state.samples,
                     protocol::excerpt(model_.directory()->counter(state.uid)->counter->name)),
         "a time that advances"});
  }
}

}  // namespace gatord::ingest
