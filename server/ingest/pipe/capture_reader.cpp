#include "server/ingest/pipe/capture_reader.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "server/ingest/pipe/directory_habits.hpp"

namespace gatord::ingest {

using protocol::ByteOrder;
using protocol::CaptureView;
using protocol::Code;
using protocol::load;
using protocol::PacketKind;
using protocol::detail::JobCaptureLayout;

namespace {

/// Takes in all UIDs of a directory without large gaps, and never many more UIDs than it has.
std::size_t low_uid_end(const protocol::DirectoryIndex& directory) {
  std::size_t count = 0;
  std::size_t end = 0;
  for (const auto& entry : directory.counters()) {
    count += entry.counter->cores();
    end = std::max<std::size_t>(end, entry.counter->max_uid + 1U);
  }
  return std::min(end, 2 * count);
}

}  // namespace

/// The samples of a capture. Unlike a CaptureView it fits in registers, and a loop over it needs no division.
class CaptureReader::Samples {
 public:
  struct Iterator {
    const std::uint8_t* at;
    ByteOrder order;

    protocol::Sample operator*() const {
      return {load<protocol::Uid>(at, order), load<std::uint32_t>(at + CaptureLayout::value_in_sample, order)};
    }
    void operator++() { at += protocol::sample_size; }
    bool operator==(const Iterator& other) const { return at == other.at; }
  };

  Samples(protocol::Bytes bytes, ByteOrder order)
      : data_(bytes.data()), size_(static_cast<std::uint32_t>(bytes.size())), order_(order) {}

  [[nodiscard]] Iterator begin() const { return {data_, order_}; }
  [[nodiscard]] Iterator end() const { return {data_ + size_, order_}; }
  [[nodiscard]] protocol::Bytes bytes() const { return {data_, size_}; }
  [[nodiscard]] protocol::Uid first_uid() const { return (*begin()).uid; }
  [[nodiscard]] CaptureView view(std::uint64_t timestamp_ns = 0) const { return {timestamp_ns, {}, bytes(), order_}; }

 private:
  const std::uint8_t* data_;
  std::uint32_t size_;
  ByteOrder order_;
};

void CaptureReader::use_directory(protocol::Directory directory) {
  if (model_.directory() != nullptr && sorted(*model_.directory()->directory()) == sorted(directory)) return;
  cache_.clear();
  note_habits(directory, model_.stream.release, findings_);
  const std::vector<model::SeriesState>& states = model_.series.states();
  for (const model::SeriesState& state : states)
    uids_[state.uid].clear(UidEntry::sampled | UidEntry::direct | UidEntry::unlimited | UidEntry::later_core);
  model_.set_directory(std::move(directory));
  uids_.extend_low(low_uid_end(*model_.directory()));
  for (std::uint32_t position = 0; position < states.size(); ++position) enter(states[position].uid, position);
}

void CaptureReader::enter(protocol::Uid uid, std::uint32_t series) {
  const protocol::DirectoryIndex& directory = *model_.directory();
  const protocol::Counter& counter = *directory.counter(uid)->counter;
  const protocol::CounterSet* set = directory.counter_set(counter.counter_set_uid);
  UidEntry& entry = uids_.add(uid);
  entry.series = series;
  entry.set = static_cast<std::uint16_t>(set != nullptr ? set - directory.directory()->counter_sets.data() : 0);
  entry.flags |= UidEntry::sampled | UidEntry::direct;
  if (set == nullptr || set->count == 0) entry.flags |= UidEntry::unlimited;
  if (uid != counter.uid) entry.flags |= UidEntry::later_core;
}

bool CaptureReader::add_if_held(Samples samples, std::uint64_t timestamp_ns, unsigned required_flag) {
  const UidEntry& first = uids_[samples.first_uid()];
  if (!first.is_held()) return false;
  return cache_.add_one(first, samples.bytes(), timestamp_ns, required_flag);
}

unsigned CaptureReader::lacking_flags(Samples samples) {
  const UidTable::View uids(uids_);
  std::uint8_t common = UINT8_MAX;
  for (const protocol::Sample sample : samples) common &= uids[sample.uid].flags;
  return ~unsigned{common};
}

bool CaptureReader::admit(Samples samples, unsigned lacking, unsigned required_flag) {
  if ((lacking & (required_flag | UidEntry::sampled)) != 0) return false;
  const bool must_fit_sets = required_flag == 0 && (lacking & UidEntry::unlimited) != 0;
  if (must_fit_sets && !selection_.surely_fits_sets(samples.view(), *model_.directory())) return false;
  if ((lacking & UidEntry::direct) != 0) release_lists(samples);
  return true;
}

[[gnu::noinline]] void CaptureReader::release_lists(Samples samples) {
  for (const protocol::Sample sample : samples) {
    const UidEntry& entry = uids_[sample.uid];
    if (entry.is_held()) cache_.release(entry);
  }
}

void CaptureReader::add_and_offer(Samples samples, std::uint64_t timestamp_ns, unsigned required_flag) {
  bool hold = false;
  --until_offer_;
  if (until_offer_ == 0) [[unlikely]] {
    until_offer_ = offer_interval;
    hold = use_cache_ && were_last_sampled_together(samples);
  }
  add_to_series(samples, timestamp_ns);
  if (hold) [[unlikely]]
    cache_.hold(samples.view(timestamp_ns), required_flag);
}

[[gnu::noinline]] bool CaptureReader::were_last_sampled_together(Samples samples) {
  const auto last_capture = [&](protocol::Uid uid) { return model_.series.states()[uids_[uid].series].last_capture; };
  for (const protocol::Sample sample : samples) {
    if (last_capture(sample.uid) != last_capture(samples.first_uid())) return false;
  }
  return true;
}

void CaptureReader::add_to_series(Samples samples, std::uint64_t timestamp_ns) {
  ++model_.stream.captures;
  const model::Batch batch{1, model_.stream.captures, timestamp_ns};
  const UidTable::View uids(uids_);
  const std::span<model::SeriesState> states = model_.series.writable_states();
  for (const auto [uid, value] : samples) {
    model::SeriesState& state = states[uids[uid].series];
    if (model::is_rare(state.last_capture == batch.last_capture)) saw_repeated_uid_ = true;
    state.add({value, value, value, value}, batch);
  }
  if (saw_repeated_uid_) [[unlikely]] {
    saw_repeated_uid_ = false;
    gatord_.note_repeated_uid(findings_.packet_offset());
  }
  if (model_.series.has_history()) add_to_history(samples, timestamp_ns);
}

[[gnu::noinline]] void CaptureReader::add_to_history(Samples samples, std::uint64_t timestamp_ns) {
  const model::Batch batch{1, model_.stream.captures, timestamp_ns};
  for (const auto [uid, value] : samples)
    model_.series.add_to_history(uids_[uid].series, {value, value, value, value}, batch);
}

void CaptureReader::add_to_job(const CaptureView& capture) {
  const std::uint64_t job_ns = jobs_->add(capture, findings_);
  clocks_.check_length("a job", job_ns);
}

template <ByteOrder Order>
std::size_t CaptureReader::add_periodic(protocol::Bytes input, std::uint64_t offset, std::size_t size) {
  const auto samples_at = [size](const std::uint8_t* packet) {
    return Samples({packet + CaptureLayout::samples, size - CaptureLayout::samples}, Order);
  };
  const auto timestamp_at = [](const std::uint8_t* packet) {
    return load<std::uint64_t>(packet + CaptureLayout::timestamp, Order);
  };
  const unsigned required_flag = selection_.required_flag(std::nullopt);
  const std::uint8_t* const first = input.data();
  if (const UidEntry& entry = uids_[samples_at(first).first_uid()]; entry.is_held()) {
    const std::size_t run_size = cache_.add_run(entry, input, required_flag);
    if (run_size > 0) {
      findings_.enter_packet(offset + run_size - size);
      return run_size;
    }
    // The last capture of a read has no room after it for a run.
    findings_.enter_packet(offset);
    const bool added = add_if_held(samples_at(first), timestamp_at(first), required_flag);
    if (added) return size;
  }

  // Captures with the same header need no further check of their length.
  const auto header = load<std::uint64_t>(first);
  const std::uint8_t* const last_start = first + (input.size() - size);
  const std::uint8_t* packet = first;
  do {
    const Samples samples = samples_at(packet);
    const unsigned lacking = lacking_flags(samples);
    if ((lacking & (required_flag | UidEntry::direct | UidEntry::unlimited)) != 0) [[unlikely]] {
      if (packet != first && uids_[samples.first_uid()].is_held()) break;
      const bool admitted = admit(samples, lacking, required_flag);
      if (!admitted) break;
    }
    findings_.enter_packet(offset);
    add_and_offer(samples, timestamp_at(packet), required_flag);
    packet += size;
    offset += size;
  } while (packet <= last_start && load<std::uint64_t>(packet) == header);
  return static_cast<std::size_t>(packet - first);
}

template <ByteOrder Order>
std::size_t CaptureReader::add_job(protocol::Bytes input, std::uint64_t offset, std::size_t size) {
  const protocol::Header header{load<std::uint32_t>(input.data(), Order)};
  const auto phase =
      header.kind() == PacketKind::capture_before_job ? protocol::JobPhase::before : protocol::JobPhase::after;
  const protocol::JobMark job{phase, load<std::uint64_t>(&input[JobCaptureLayout::object_id], Order)};
  const auto timestamp_ns = load<std::uint64_t>(&input[CaptureLayout::timestamp], Order);
  const Samples samples({&input[JobCaptureLayout::samples], size - JobCaptureLayout::samples}, Order);
  const unsigned required_flag = selection_.required_flag(job);
  findings_.enter_packet(offset);
  const bool was_held = add_if_held(samples, timestamp_ns, required_flag);
  if (!was_held) {
    const bool admitted = admit(samples, lacking_flags(samples), required_flag);
    if (!admitted) return 0;
    add_and_offer(samples, timestamp_ns, required_flag);
  }
  add_to_job({timestamp_ns, job, samples.bytes(), Order});
  return size;
}

// Flattened, so that the byte order is a constant in every step. The rare steps are marked noinline.
template <ByteOrder Order>
[[gnu::flatten]] std::size_t CaptureReader::add_usual(protocol::Bytes input, std::uint64_t offset,
                                                      std::size_t longest) {
  protocol::Bytes rest = input;
  while (rest.size() >= protocol::header_size) {
    const protocol::Header header{load<std::uint32_t>(rest.data(), Order)};
    if ((header.word & GatordRules::forbidden_header_bits) != 0 && gatord_.accepts()) break;
    const std::size_t length = load<std::uint32_t>(&rest[4], Order);
    const std::size_t size = protocol::header_size + length;
    if (length > longest || size > rest.size()) break;
    const auto has_samples_from = [size](std::size_t start) {
      return size > start && static_cast<std::uint32_t>(size - start) % protocol::sample_size == 0;
    };
    const bool is_job =
        header.kind() == PacketKind::capture_before_job || header.kind() == PacketKind::capture_after_job;
    std::size_t taken = 0;
    // A periodic capture during a job has some of that job's events.
    if (header.kind() == PacketKind::periodic_capture && has_samples_from(CaptureLayout::samples) && !jobs_->has_open())
      taken = add_periodic<Order>(rest, offset, size);
    else if (is_job && has_samples_from(JobCaptureLayout::samples))
      taken = add_job<Order>(rest, offset, size);
    if (taken == 0) break;
    rest = rest.last(rest.size() - taken);
    offset += taken;
  }
  return input.size() - rest.size();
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
  const Samples samples(capture.samples, capture.order);
  const unsigned required_flag = selection_.required_flag(capture.job);
  const bool was_held = capture.size() > 0 && add_if_held(samples, capture.timestamp_ns, required_flag);
  if (!was_held) {
    const bool has_series = start_series(capture, samples_offset);
    if (!has_series) return;
    const bool clean = selection_.check(capture, samples_offset, *directory, findings_);
    release_lists(samples);
    if (clean && capture.size() > 0)
      add_and_offer(samples, capture.timestamp_ns, required_flag);
    else
      add_to_series(samples, capture.timestamp_ns);
  }
  if (capture.job)
    add_to_job(capture);
  else if (jobs_->has_open())
    jobs_->add_between(capture);

  if (model_.listener() == nullptr) return;
  std::vector<protocol::Sample> decoded_samples(capture.size());
  for (std::size_t i = 0; i < decoded_samples.size(); ++i) decoded_samples[i] = capture[i];
  model_.listener()->on_capture({capture.timestamp_ns, capture.job, decoded_samples});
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
  // A part can be from long before the connection.
  if (any_new && !capture.is_part()) gatord_.check_clock(capture.timestamp_ns);
  for (std::size_t i = 0; any_new && i < capture.size(); ++i) {
    if (is_new(i))
      enter(capture[i].uid,
            model_.series.start(capture[i].uid, {capture[i].value, capture.timestamp_ns, findings_.packet_offset()}));
  }
  return true;
}

void CaptureReader::finish() {
  // Two captures may well share a timestamp.
  constexpr std::uint64_t fewest_samples = 3;
  cache_.clear();
  jobs_->finish(findings_);
  for (std::size_t position = 0; position < model_.series.states().size(); ++position) {
    const model::SeriesState& state = model_.series.states()[position];
    if (state.timestamp_changed || state.samples < fewest_samples) continue;
    const model::SeriesStart& first = model_.series.start_of(position);
    findings_.add_earlier(
        {selection_.is_period(first.timestamp_ns) ? Code::period_as_timestamp : Code::stuck_timestamps, first.offset,
         "capture timestamp",
         fmt::format("{} in all {} samples of {}", first.timestamp_ns, state.samples,
                     protocol::excerpt(model_.directory()->counter(state.uid)->counter->name)),
         "a time that advances"});
  }
}

}  // namespace gatord::ingest
