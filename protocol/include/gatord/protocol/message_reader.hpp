#pragma once

// Timeline messages carry no length: each is an id and the arguments that the stream declared for it. One wrong
// message therefore hides all that follow in its packet. So a packet is checked whole before any of it is handed out.

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <variant>
#include <vector>

#include "gatord/protocol/bytes.hpp"
#include "gatord/protocol/detail/usual_messages.hpp"
#include "gatord/protocol/packet.hpp"
#include "gatord/protocol/problem.hpp"
#include "gatord/protocol/timeline.hpp"

namespace gatord::protocol {

/// A message that the agent declared, but that is none of the five.
struct ForeignMessage {
  const Declaration* declaration;
  Bytes arguments;
};

/// Reads messages as they are on the wire.
class MessageReader {
 public:
  /// `force_attributes` is for the release that announces short messages and sends long ones.
  explicit MessageReader(Declarations declarations, bool force_attributes = false);

  [[nodiscard]] const Declarations& declarations() const { return declarations_; }
  [[nodiscard]] const MessageFormat& format() const { return format_; }

  /// Whether its little-endian messages are laid out as in detail/layout.hpp.
  [[nodiscard]] bool has_usual_layout() const { return usual_; }

  /// Calls `visit` with each Label, Entity, EventClass, Relationship, Event and ForeignMessage; or with none of them,
  /// if there is a problem. A visitor may also take groups of messages at once; see detail/usual_messages.hpp.
  template <class Visitor>
  std::optional<Problem> read(const Packet& packet, Visitor&& visit) const {
    if (usual_ && packet.order == ByteOrder::little) {
      if (format_.thread_id_size == 4 && detail::read_usual<std::uint32_t>(packet.body, visit)) return std::nullopt;
      if (format_.thread_id_size == 8 && detail::read_usual<std::uint64_t>(packet.body, visit)) return std::nullopt;
    }
    std::vector<AnyMessage> messages;
    if (auto problem = read_any(packet, messages)) return problem;
    for (const AnyMessage& message : messages) std::visit(visit, message);
    return std::nullopt;
  }

 private:
  using AnyMessage = std::variant<Label, Entity, EventClass, Relationship, Event, ForeignMessage>;
  struct Meaning {
    std::size_t alternative;  ///< Of AnyMessage.
    std::size_t declaration;
  };

  std::optional<Problem> read_any(const Packet& packet, std::vector<AnyMessage>& messages) const;

  Declarations declarations_;
  MessageFormat format_;
  std::map<std::uint32_t, Meaning> meanings_;
  bool usual_ = false;
};

}  // namespace gatord::protocol
