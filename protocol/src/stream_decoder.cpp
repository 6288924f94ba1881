#include "gatord/protocol/stream_decoder.hpp"

#include <algorithm>
#include <utility>

namespace gatord::protocol {

Decoded<Metadata> StreamDecoder::metadata(const Packet& packet) {
  auto decoded = decode_metadata(packet);
  if (decoded.value && !named_) {
    release_ = release_of(decoded.value->software_version);
    named_ = true;
  }
  return decoded;
}

Decoded<Directory> StreamDecoder::directory(const Packet& packet, std::size_t max_counters) {
  auto decoded = decode_directory(packet, max_counters);
  if (!decoded.value) return decoded;
  const auto& categories = decoded.value->categories;
  pooled_ = is_pooled_directory(packet) && !categories.empty();
  if (release_ == "20.02" && std::ranges::find(categories, "ArmNN_Runtime", &Category::name) != categories.end()) {
    decoded.problems.push_back(
        {Code::running_totals, packet.offset, "release", release_, "20.05 or later, for deltas"});
  }
  return decoded;
}

std::vector<Problem> StreamDecoder::declarations(const Packet& packet) {
  auto decoded = decode_declarations(packet);
  if (decoded.value) reader_.emplace(std::move(*decoded.value), misannounced_);
  return std::move(decoded.problems);
}

std::optional<Problem> StreamDecoder::settle(const Packet& packet) {
  // 20.02 has no timeline switch, and sends messages even before it is acknowledged.
  if (!reader_ && release_ == "20.02") reader_.emplace(standard_declarations(Dialect::v20_02));
  if (!reader_) {
    return Problem{Code::wrong_order, packet.offset, "timeline packet", "messages first", "declarations first"};
  }
  // Late 20.05 announces short messages and sends long ones. Only it names its event classes, in its first packet.
  if (!reader_->format().has_attributes && as_text(packet.body).find(labels::start_of_life) != std::string_view::npos) {
    misannounced_ = true;
    reader_ = MessageReader(reader_->declarations(), true);
  }
  settled_ = !packet.body.empty();
  return std::nullopt;
}

std::optional<Problem> StreamDecoder::translate(const Packet& packet, std::vector<Message>& out) {
  return reader_->read(packet, [&]<class T>(const T& message) {
    if constexpr (!std::is_same_v<T, ForeignMessage>) translator_.translate(message, out);
  });
}

Dialect StreamDecoder::dialect() const {
  if (release_ == "19.11") return Dialect::v19_11;
  if (pooled_ || release_ == "20.02") return Dialect::v20_02;
  if (misannounced_) return Dialect::v20_05;
  if (reader_ && !reader_->format().has_attributes) return settled_ ? Dialect::v20_05_early : Dialect::v20_05;
  return release_ == "20.05" ? Dialect::v20_05 : Dialect::current;
}

}  // namespace gatord::protocol
