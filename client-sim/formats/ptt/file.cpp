#include "client-sim/formats/ptt/file.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "support/error.hpp"
#include "support/files/file_kind.hpp"

namespace gatord::sim::ptt {
namespace {

using protocol::Bytes;

constexpr std::uint64_t pipe_header_size = 16;
constexpr std::uint64_t file_header_size = 104;
constexpr std::size_t record_header_size = 8;
constexpr std::uint32_t ptt_trace_kind = 6;

enum RecordType : std::uint32_t { aux = 11, attribute = 64, tracing_data = 66, auxtrace_info = 70, auxtrace = 71 };

/// 0 if the bytes end before the number does.
template <class Number>
Number number_at(Bytes bytes, std::size_t offset) {
  return offset + sizeof(Number) <= bytes.size() ? protocol::load<Number>(&bytes[offset]) : 0;
}
std::uint32_t u32(Bytes bytes, std::size_t offset) { return number_at<std::uint32_t>(bytes, offset); }
std::uint64_t u64(Bytes bytes, std::size_t offset) { return number_at<std::uint64_t>(bytes, offset); }

/// A raw buffer has no magic. But of random 4DW entries only 3 in 10 are of a known kind.
bool looks_like_entries(Bytes start) {
  const bool wide = is_8dw_marker(u32(start, 0));
  std::size_t written = 0;
  std::size_t known = 0;
  for (std::size_t at = 0; at + Entry::size_of(wide) <= start.size(); at += Entry::size_of(wide)) {
    const Entry entry(&start[at], wide);
    if (entry.is_zero()) continue;
    ++written;
    if (entry.kind() != unknown) ++known;
  }
  return known > 0 && (wide || known * 10 >= written * 6);
}

}  // namespace

Reader::Reader(const TraceInput& input, Options options) : input_(input), pattern_option_(options.pattern) {
  container_.pattern = options.pattern.value_or(0);
  const Bytes start = input_.file.peek(4096);
  if (options.raw || !protocol::as_text(start).starts_with("PERFILE2")) {
    open_raw(start.first(std::min<std::size_t>(start.size(), 4096)), options.raw);
    return;
  }
  open_perf_data();
  buffer_is_new_ = find_payload();
  if (!container_.pmu_type && (buffer_is_new_ || !input_.log.damaged())) {
    throw support::Error(input_.file.name() +
                         " is a perf.data file, but holds no PTT trace (record one with perf record -e hisi_ptt...)");
  }
}

void Reader::open_raw(Bytes start, bool forced) {
  const std::string_view text = protocol::as_text(start);
  // Text with this byte order mark is half zeros, which would pass for memory reads.
  const bool is_other = support::kind_of_file(text) != support::FileKind::unknown || text.starts_with("\xff\xfe");
  if (!forced && (is_other || !looks_like_entries(start))) {
    input_.file.refuse("perf.data, nor by the look of it a raw PTT buffer (--raw overrides that)");
  }
  container_.raw = buffer_is_new_ = until_end_of_file_ = ended_ = true;
  buffer_ = {.size = input_.file.size().value_or(0), .wide = is_8dw_marker(u32(start, 0))};
  unread_ = UINT64_MAX;
}

void Reader::open_perf_data() {
  support::InputFile& file = input_.file;
  const Bytes header = file.peek(file_header_size);
  const std::uint64_t header_size = u64(header, 8);
  container_.pipe_mode = header_size == pipe_header_size;
  if (header.size() < (container_.pipe_mode ? pipe_header_size : file_header_size)) {
    truncated(header.size(), "its header");
    return;
  }
  if (container_.pipe_mode) {
    file.skip(pipe_header_size);
    return;
  }
  const std::uint64_t attribute_size = u64(header, 16);
  const std::uint64_t attributes = u64(header, 24);
  const std::uint64_t attributes_size = u64(header, 32);
  const std::uint64_t data = u64(header, 40);
  const std::uint64_t data_size = u64(header, 48);
  for (std::size_t at = 72; at < file_header_size; at += 8)
    features_ += static_cast<std::size_t>(std::popcount(u64(header, at)));
  if (data_size == 0)
    input_.log.damage(48, "the data size is 0, so perf did not finish writing; reading to the end of the file");
  else
    data_end_ = data + std::min(data_size, ~data);

  if (attribute_size >= 16 && attributes <= data && attributes_size <= data - attributes && file.skip(attributes)) {
    for (std::uint64_t left = attributes_size / attribute_size; left > 0 && !file.peek(16).empty(); --left) {
      note_attribute(file.peek(16));
      file.skip(attribute_size);
    }
  }
  if (!file.skip(data - std::min(data, file.offset()))) truncated(file.offset(), "what precedes its records");
}

void Reader::note_attribute(Bytes attribute) {
  constexpr std::size_t most_attributes = 1024;
  if (configs_.size() < most_attributes) configs_.emplace(u32(attribute, 0), u64(attribute, 8));
}

void Reader::note_trace_info(Bytes record) {
  constexpr std::array<std::string_view, 6> kinds{"an unknown",  "an Intel PT", "an Intel BTS",
                                                  "a CoreSight", "an Arm SPE",  "an s390"};
  if (container_.pmu_type) return;
  if (const std::uint32_t kind = u32(record, 8); kind != ptt_trace_kind) {
    throw support::Error(fmt::format("{} is a perf.data file with {} trace, not a PTT trace", input_.file.name(),
                                     kinds.at(kind < kinds.size() ? kind : 0)));
  }
  container_.pmu_type = u64(record, 16);
  container_.pattern = pattern_option_.value_or(u64(record, 24));
  if (const auto config = configs_.find(u64(record, 16)); config != configs_.end()) container_.config = config->second;
  if (container_.pattern > 1)
    input_.log.remark(fmt::format("pattern {} is unknown, and is read as pattern 0", container_.pattern));
}

bool Reader::find_payload() {
  support::InputFile& file = input_.file;
  while (!ended_) {
    const std::uint64_t offset = file.offset();
    const Bytes header = file.peek(record_header_size);
    if (data_end_ ? offset >= *data_end_ : header.empty()) break;
    if (header.size() < record_header_size) return truncated(offset, "its records");
    if (protocol::as_text(header).starts_with("PERFILE2")) {
      report_rest();
      ended_ = true;
      return false;
    }
    const std::uint32_t type = u32(header, 0);
    const std::size_t size = number_at<std::uint16_t>(header, 6);
    if (size < (type == auxtrace ? 48 : record_header_size)) {
      input_.log.damage(offset + 6, fmt::format("a record of type {} has a size of only {}", type, size));
      ended_ = true;
      return false;
    }
    if (file.peek(size).size() < size) return truncated(offset, "a record");
    const Bytes record = file.peek(size).first(size);
    if (type == attribute) note_attribute(record.subspan(record_header_size));
    if (type == auxtrace_info) note_trace_info(record);
    if (type == aux && (u64(record, 24) & 1) != 0)
      input_.log.remark(
          fmt::format("at offset {}: perf notes that its buffer overflowed, so packets are missing", offset));
    if (type == auxtrace) {
      const auto signed_at = [&](std::size_t at) { return static_cast<std::int32_t>(u32(record, at)); };
      buffer_ = {u64(record, 8), u64(record, 16), u64(record, 24), signed_at(32), signed_at(36), signed_at(40)};
      file.skip(size);
      unread_ = buffer_.size;
      buffer_.wide = unread_ >= 4 && is_8dw_marker(u32(file.peek(4), 0));
      return true;
    }
    const std::uint64_t tail = type == tracing_data ? (std::uint64_t{u32(record, 8)} + 7) / 8 * 8 : 0;
    if (!file.skip(size + tail)) return truncated(offset, "its tracing data");
  }
  if (!std::exchange(ended_, true) && data_end_) check_features();
  return false;
}

/// No feature is needed, but a file that is cut among them is still a cut file.
void Reader::check_features() {
  support::InputFile& file = input_.file;
  const Bytes table = file.peek(16 * features_);
  std::uint64_t end = file.offset() + 16 * features_;
  for (std::size_t i = 0; i < features_; ++i) end = std::max(end, u64(table, 16 * i) + u64(table, 16 * i + 8));
  if (!file.skip(end - file.offset())) truncated(file.offset(), "the features that follow its records");
  // Padding may follow, but nothing else.
  for (Bytes rest = file.peek(); !rest.empty(); rest = file.peek()) {
    const auto padding = static_cast<std::size_t>(
        std::ranges::find_if(rest, [](std::uint8_t byte) { return byte != 0; }) - rest.begin());
    file.skip(padding);
    if (padding < rest.size()) return report_rest();
  }
}

void Reader::report_rest() {
  support::InputFile& file = input_.file;
  const std::uint64_t offset = file.offset();
  const bool joined = protocol::as_text(file.peek(8)).starts_with("PERFILE2");
  file.skip(UINT64_MAX);
  input_.log.damage(offset, fmt::format("{} bytes are left over after the trace{}", file.offset() - offset,
                                        joined ? ": another perf.data file was joined to this one" : ""));
}

bool Reader::truncated(std::uint64_t offset, std::string_view inside) {
  input_.file.skip(UINT64_MAX);
  input_.log.damage(offset,
                    fmt::format("the file is truncated inside {}, and ends at byte {}", inside, input_.file.offset()));
  ended_ = true;
  return false;
}

const Reader::Buffer* Reader::next_buffer() {
  return std::exchange(buffer_is_new_, false) || find_payload() ? &buffer_ : nullptr;
}

Bytes Reader::next_entries(std::size_t most) {
  if (unread_ == 0) return {};
  support::InputFile& file = input_.file;
  const std::size_t entry_size = Entry::size_of(buffer_.wide);
  const Bytes window = file.peek(entry_size);
  const std::uint64_t available = std::min<std::uint64_t>(window.size(), unread_);
  const Bytes entries = window.first(std::min<std::uint64_t>(available / entry_size, most) * entry_size);
  entries_offset_ = file.offset();
  if (entries.empty()) {
    if (available < unread_ && (available > 0 || !until_end_of_file_))
      truncated(entries_offset_, "the trace");
    else if (available > 0)
      input_.log.damage(entries_offset_,
                        fmt::format("a payload ends with {} bytes of an entry of {}", available, entry_size));
    file.skip(available);
    unread_ = 0;
    return {};
  }
  // Skipping bytes that are in the window leaves them there.
  file.skip(entries.size());
  unread_ -= entries.size();
  input_.on_progress();
  return entries;
}

}  // namespace gatord::sim::ptt
