#include "cursor.hpp"

#include <algorithm>

namespace gatord::protocol {

using std::to_string;

Bytes Cursor::take(std::uint64_t size, std::string_view field) {
  if (size > remaining()) {
    throw Malformed({Code::ragged_body, offset(), std::string(field), to_string(remaining()) + " bytes left",
                     "at least " + to_string(size)});
  }
  const Bytes bytes = packet_->body.subspan(position_, size);
  position_ += size;
  return bytes;
}

Cursor::Halves Cursor::halves(std::string_view field) {
  const std::uint32_t word = u32(field);
  return {static_cast<std::uint16_t>(word >> 16), static_cast<std::uint16_t>(word)};
}

Cursor Cursor::follow(std::size_t base, std::uint64_t needed, std::string_view field) {
  const std::uint64_t field_offset = offset();
  const std::uint64_t distance = u32(field);
  const std::uint64_t size = packet_->body.size();
  if (base + distance + needed > size) {
    const std::string room = "room for " + to_string(needed) + " bytes in a body of " + to_string(size);
    throw Malformed(
        {Code::offset_out_of_range, field_offset, std::string(field), to_string(distance),
         base + needed > size ? room : "at most " + to_string(size - base - needed) + ", to leave " + room});
  }
  Cursor target = *this;
  target.position_ = base + distance;
  return target;
}

bool Cursor::skip_if_zero(std::string_view field) {
  if (u32(field) == 0) return true;
  position_ -= 4;
  return false;
}

std::string_view Cursor::string(std::string_view field, bool may_be_cut) {
  const std::uint64_t field_offset = offset();
  const std::uint32_t size = u32(field);
  const bool cut = may_be_cut && size > remaining() && padded(size) - remaining() <= 4;
  if (cut) return as_text(take(remaining(), field));
  if (size == 0 || size > remaining()) {
    throw Malformed({Code::bad_string, field_offset, std::string(field) + " size", to_string(size),
                     "1 to " + to_string(remaining())});
  }
  const Bytes bytes = take(std::min<std::uint64_t>(padded(size), remaining()), field);
  if (bytes[size - 1] != 0) {
    throw Malformed({Code::bad_string, field_offset + 3 + size, std::string(field) + " terminator",
                     to_string(bytes[size - 1]), "0"});
  }
  return as_text(bytes.first(size - 1));
}

std::string_view Cursor::c_string(std::string_view field) {
  const std::string_view rest = as_text(packet_->body.subspan(position_));
  const std::size_t end = rest.find('\0');
  if (end == std::string_view::npos) {
    throw Malformed({Code::bad_string, offset(), std::string(field), excerpt(rest), "a NUL before the packet ends"});
  }
  position_ += end + 1;
  return rest.substr(0, end);
}

std::optional<Problem> check_length(const Packet& packet, std::size_t fixed, std::size_t item) {
  const std::size_t size = packet.body.size();
  if (size >= fixed && (size - fixed) % item == 0) return std::nullopt;
  return Problem{Code::ragged_body, packet.offset + 4, std::string(name_of(packet.kind())) + " length", to_string(size),
                 to_string(fixed) + " plus a multiple of " + to_string(item)};
}

}  // namespace gatord::protocol
