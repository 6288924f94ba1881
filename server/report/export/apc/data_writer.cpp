#include "server/report/export/apc/data_writer.hpp"

#include "support/error.hpp"
#include "support/files/scratch_folder.hpp"

namespace gatord::report {
namespace {

namespace apc = protocol::apc;

struct WaitingFrame {
  std::uint64_t size;
  std::uint64_t time_ns;
};

void write_frame(const support::Sink& sink, protocol::Bytes head, protocol::Bytes rest) {
  const auto length =
      protocol::reorder(static_cast<std::uint32_t>(head.size() + rest.size()), protocol::ByteOrder::little);
  sink({reinterpret_cast<const char*>(&length), sizeof length});
  sink(protocol::as_text(head));
  sink(protocol::as_text(rest));
}

}  // namespace

ApcDataWriter::ApcDataWriter(const std::filesystem::path& folder) : folder_(folder) {
  const support::ScratchFolder scratch(folder / ".gatord-tmp-");
  waiting_.open(scratch.path() / "frames", std::ios::in | std::ios::out | std::ios::trunc | std::ios::binary);
  if (!waiting_) support::fail_in_system("cannot write in " + folder.string());
}

void ApcDataWriter::keep_frame() {
  if (frame_.empty()) return;
  const WaitingFrame head{frame_.size(), frame_time_ns_};
  waiting_.write(reinterpret_cast<const char*>(&head), sizeof head);
  waiting_ << protocol::as_text(frame_);
  if (!waiting_) support::fail_in_system("cannot write in " + folder_.string());
  frame_.clear();
}

protocol::Writer ApcDataWriter::begin_frame(apc::Frame kind) {
  keep_frame();
  protocol::Writer out(frame_);
  out.u8(static_cast<std::uint8_t>(kind));
  return out;
}

void ApcDataWriter::add_stream_bytes(std::int64_t stream, protocol::Bytes bytes) {
  protocol::Writer out = begin_frame(apc::Frame::stream);
  out.integer(stream);
  out.bytes(bytes);
}

void ApcDataWriter::end_stream(std::int64_t stream) {
  protocol::Writer out = begin_frame(apc::Frame::stream);
  out.integer(apc::end_of_stream);
  out.integer(stream);
}

void ApcDataWriter::add_name(std::uint32_t pid, std::uint64_t thread, std::string_view program,
                             std::string_view thread_name) {
  protocol::Writer out = begin_frame(apc::Frame::perf_setup);
  for (const std::int64_t number :
       {std::int64_t{0}, apc::name_message, std::int64_t{pid}, static_cast<std::int64_t>(thread)})
    out.integer(number);
  for (const std::string_view text : {program, thread_name}) {
    out.bytes(protocol::as_bytes(text.substr(0, text.find('\0'))));
    out.u8(0);
  }
}

void ApcDataWriter::add_sample(std::uint64_t time_ns, std::uint32_t core, std::int64_t key, std::int64_t value) {
  constexpr std::size_t longest_frame = 64U << 10;
  const bool continues = !frame_.empty() && frame_.front() == static_cast<std::uint8_t>(apc::Frame::counters) &&
                         time_ns == frame_time_ns_ && frame_.size() < longest_frame;
  if (!continues) {
    begin_frame(apc::Frame::counters);
    frame_time_ns_ = time_ns;
    frame_core_ = 0;
    note_time(time_ns);
  }
  protocol::Writer out(frame_);
  if (core != frame_core_) {
    out.integer(apc::core_key);
    out.integer(core);
    frame_core_ = core;
  }
  out.integer(key);
  out.integer(value);
}

protocol::Buffer ApcDataWriter::summary(std::int64_t wall_clock_ns) const {
  protocol::Buffer frame{static_cast<std::uint8_t>(apc::Frame::summary)};
  protocol::Writer out(frame);
  out.integer(apc::summary_message);
  out.integer(static_cast<std::int64_t>(apc::line_endings.size()));
  out.bytes(protocol::as_bytes(apc::line_endings));
  out.integer(wall_clock_ns);
  // A recording has only one of the three clocks that count from the boot.
  for (int clock = 0; clock < 3; ++clock) out.integer(static_cast<std::int64_t>(start_ns_.value_or(0)));
  out.integer(0);  // The empty key, which ends the list of attributes.
  return frame;
}

void ApcDataWriter::finish(std::int64_t wall_clock_ns, const support::Sink& sink) {
  keep_frame();
  waiting_.seekg(0);
  if (!waiting_) support::fail_in_system("cannot write in " + folder_.string());
  write_frame(sink, summary(wall_clock_ns), {});
  protocol::Buffer head;
  for (WaitingFrame frame{}; waiting_.read(reinterpret_cast<char*>(&frame), sizeof frame);) {
    frame_.resize(frame.size);
    waiting_.read(reinterpret_cast<char*>(frame_.data()), static_cast<std::streamsize>(frame.size));
    head.assign(1, frame_.front());
    if (frame_.front() == static_cast<std::uint8_t>(apc::Frame::counters)) {
      protocol::Writer out(head);
      out.integer(0);  // The core.
      out.integer(apc::time_key);
      out.integer(static_cast<std::int64_t>(frame.time_ns - start_ns_.value_or(0)));
    }
    write_frame(sink, head, protocol::Bytes(frame_).subspan(1));
  }
  if (waiting_.bad()) support::fail_in_system("cannot read in " + folder_.string());
}

}  // namespace gatord::report
