#include "gatord/protocol/framer.hpp"

#include <algorithm>

namespace gatord::protocol {

using std::to_string;

bool Framer::assemble(Bytes& input, Packet& packet) {
  if (handed_out_) {
    // Thousands of idle agents must not each keep room for their largest packet.
    constexpr std::size_t kept_capacity = 8192;
    if (partial_.capacity() > kept_capacity) partial_ = Buffer();
    partial_.clear();
    handed_out_ = false;
  }
  in_place_ = order_known_ && partial_.empty() && input.empty();
  if (failure_) input = {};
  if (input.empty() || !(order_known_ || learn_order(input)) || !gather(input, header_size)) return false;

  const Extent whole = extent();
  const std::uint32_t limit = std::min(max_packet_, first_packet_limit_);
  if (whole.length > limit) {
    failure_ = {Code::oversized_packet, offset_ + 4, "length", to_string(whole.length), "at most " + to_string(limit)};
    input = {};
    return false;
  }
  if (!gather(input, whole.total())) return false;

  packet = {{load<std::uint32_t>(partial_.data(), order_)},
            order_,
            whole.sequenced,
            offset_,
            Bytes(partial_).last(whole.length)};
  offset_ += whole.total();
  first_packet_limit_ = UINT32_MAX;
  handed_out_ = in_place_ = true;
  return true;
}

bool Framer::gather(Bytes& input, std::uint64_t size) {
  if (partial_.size() >= size) return true;
  const Bytes taken = input.first(std::min<std::uint64_t>(size - partial_.size(), input.size()));
  partial_.insert(partial_.end(), taken.begin(), taken.end());
  input = input.subspan(taken.size());
  return partial_.size() == size;
}

bool Framer::learn_order(Bytes& input) {
  if (!gather(input, header_size + 4)) return false;
  const auto magic = load<std::uint32_t>(partial_.data() + header_size);
  order_ = magic == stream_magic ? ByteOrder::little : ByteOrder::big;
  const Header header{load<std::uint32_t>(partial_.data(), order_)};
  if (load<std::uint32_t>(partial_.data() + header_size, order_) != stream_magic) {
    failure_ = {Code::bad_magic, header_size, "magic", hex(magic), hex(stream_magic) + " in either byte order"};
  } else if (header.kind() != PacketKind::metadata) {
    failure_ = {Code::bad_magic, 0, "first header", hex(header.word), hex(0)};
  } else if (extent().length < 4) {
    failure_ = {Code::bad_magic, 4, "length", to_string(extent().length), "at least 40"};
  }
  if (failure_) input = {};
  order_known_ = !failure_;
  first_packet_limit_ = max_first_packet;
  return order_known_;
}

Framer::Extent Framer::extent() const {
  const Header header{load<std::uint32_t>(partial_.data(), order_)};
  const auto word = load<std::uint32_t>(partial_.data() + 4, order_);
  if (header.family() != timeline_family || word >> 24 != 1) return {word, false};
  return {word - sequence_flag, true};
}

std::uint64_t Framer::bytes_wanted() const {
  const std::size_t size = pending().size();
  if (failure_) return UINT64_MAX;
  if (!order_known_) return header_size + 4 - size;
  return (size < header_size ? header_size : extent().total()) - size;
}

std::optional<Problem> Framer::unfinished() const {
  const std::size_t size = pending().size();
  if (failure_ || size == 0) return std::nullopt;
  const bool sized = order_known_ && size >= header_size;
  return Problem{Code::truncated_stream, offset_, "last packet", to_string(size) + " bytes",
                 sized ? to_string(extent().total()) + " bytes, as its header says" : "a whole header"};
}

bool begins_with_acknowledgement(Bytes start) {
  return start.size() >= header_size &&
         load<std::uint64_t>(start.data()) == Header::of(PacketKind::acknowledgement).word;
}

std::optional<std::string> lack_of_recording(Bytes start) {
  if (begins_with_acknowledgement(start)) return "it begins with the server's packets; open the outgoing file";
  Framer framer;
  Packet packet;
  framer.next(start, packet);
  if (framer.order_known()) return std::nullopt;
  const std::optional<Problem>& failure = framer.failure();
  if (!failure) return "too short for stream metadata";
  return std::string(info_of(failure->code).name) + ": " + failure->field + " at byte " + to_string(failure->offset) +
         " is " + failure->seen + ", and should be " + failure->allowed;
}

}  // namespace gatord::protocol
