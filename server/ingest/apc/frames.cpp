#include "server/ingest/apc/frames.hpp"

namespace gatord::ingest::apc {

void FrameReader::enter(Extent extent) {
  window_ = frame_ = {extent.begin, extent.begin};
  end_ = extent.end;
}

void FrameReader::fill() {
  constexpr std::uint64_t window_size = 256U << 10;
  window_ = {at_, std::min(at_ + window_size, end_)};
  const std::size_t size = window_.end - window_.begin;
  if (buffer_.size() < size) buffer_.resize(size);
  file_.read(at_, std::span(buffer_).first(size));
}

bool FrameReader::next() {
  constexpr std::size_t length_size = 4;
  at_ = frame_.end;
  frame_ = {at_, at_ + length_size};
  const protocol::Bytes start = peek(length_size + 1, end_);
  if (start.size() < length_size) return false;
  const auto length = protocol::load<std::uint32_t>(start.data());
  frame_.end += length;
  if (length == 0 || frame_.end > end_) return false;
  kind_ = static_cast<Frame>(start[length_size]);
  at_ += length_size + 1;
  return true;
}

protocol::Bytes FrameReader::take(std::size_t most) {
  constexpr std::size_t short_piece = 64;
  const protocol::Bytes bytes = peek(std::min(most, short_piece), frame_.end);
  const std::size_t size = std::min(bytes.size(), most);
  at_ += size;
  return bytes.first(size);
}

std::string FrameReader::text() {
  constexpr std::size_t longest = 256;
  std::string text;
  for (protocol::Bytes byte = take(1); !byte.empty() && byte[0] != 0; byte = take(1)) {
    if (text.size() == 2 * longest) text.erase(0, longest);
    text += static_cast<char>(byte[0]);
  }
  return text.substr(text.size() - std::min(text.size(), longest));
}

}  // namespace gatord::ingest::apc
