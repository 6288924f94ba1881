#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "gatord/protocol/dialect.hpp"
#include "gatord/protocol/directory.hpp"
#include "gatord/protocol/message_reader.hpp"
#include "gatord/protocol/metadata.hpp"
#include "gatord/protocol/packet.hpp"
#include "gatord/protocol/problem.hpp"
#include "gatord/protocol/short_messages.hpp"
#include "gatord/protocol/timeline.hpp"

namespace gatord::protocol {

/// Decodes the packets of one agent that depend on its release, and hands all of them out in today's form.
class StreamDecoder {
 public:
  Decoded<Metadata> metadata(const Packet& packet);
  Decoded<Directory> directory(const Packet& packet, std::size_t max_counters = uid_space);
  std::vector<Problem> declarations(const Packet& packet);

  /// Calls `visit` as MessageReader::read does.
  template <class Visitor>
  std::optional<Problem> messages(const Packet& packet, Visitor&& visit) {
    if (!settled_) {
      if (auto problem = settle(packet)) return problem;
    }
    if (reader_->format().has_attributes) return reader_->read(packet, visit);
    std::vector<Message> translated;
    if (auto problem = translate(packet, translated)) return problem;
    for (const Message& message : translated) std::visit(visit, message);
    return std::nullopt;
  }

  /// Whether `messages` would hand a little-endian packet straight to `detail::read_usual<std::uint32_t>`.
  [[nodiscard]] bool has_usual_layout() const {
    return settled_ && reader_->has_usual_layout() && reader_->format().thread_id_size == 4;
  }

  /// For showing messages as they were sent. Null before the declarations.
  [[nodiscard]] const MessageReader* reader() const { return reader_ ? &*reader_ : nullptr; }

  /// The layout that the stream has shown so far.
  [[nodiscard]] Dialect dialect() const;

  /// The Arm NN release, or empty for another agent.
  [[nodiscard]] const std::string& release() const { return release_; }

  /// Links of a release before 20.05 that were lost to a limit.
  [[nodiscard]] std::uint64_t dropped_links() const { return translator_.dropped(); }

 private:
  std::optional<Problem> settle(const Packet& packet);
  std::optional<Problem> translate(const Packet& packet, std::vector<Message>& out);

  std::string release_;
  bool named_ = false;
  bool pooled_ = false;
  bool settled_ = false;
  bool misannounced_ = false;
  std::optional<MessageReader> reader_;
  ShortMessageTranslator translator_;
};

}  // namespace gatord::protocol
