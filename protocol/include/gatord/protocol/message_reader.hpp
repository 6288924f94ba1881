#pragma once

// Timeline messages carry no length: each is an id and the arguments that the stream declared for it. One wrong
// message therefore hides all that follow in its packet. So a packet is checked whole before any of it is handed out.

#include <map>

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

  /// Calls `visit` with each Label, Entity, EventClass, Relationship, Event and ForeignMessage; or with none of them,
  /// if there is a problem.
  template <class Visitor>
  std::optional<Problem> read(const Packet& packet, Visitor&& visit) const {
    if (usual_ && packet.order == ByteOrder::little) {
      if (format_.thread_id_size == 4 && read_usual<4>(packet.body, visit)) return std::nullopt;
      if (format_.thread_id_size == 8 && read_usual<8>(packet.body, visit)) return std::nullopt;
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

  /// Whether the body is whole messages of the usual layout, none of them wrong.
  static bool is_usual(Bytes body, std::size_t thread_id_size);

  /// Arm NN's own layout, with every size a constant.
  template <std::size_t ThreadIdSize, class Visitor>
  static bool read_usual(Bytes body, Visitor& visit) {
    using ThreadId = std::conditional_t<ThreadIdSize == 4, std::uint32_t, std::uint64_t>;
    if (!is_usual(body, ThreadIdSize)) return false;
    const std::uint8_t* at = body.data();
    const auto u32 = [&at](std::size_t offset) { return load<std::uint32_t>(at + offset); };
    const auto u64 = [&at](std::size_t offset) { return load<std::uint64_t>(at + offset); };
    for (const std::uint8_t* end = at + body.size(); at != end;) {
      const std::uint32_t id = u32(0);
      if (id == 3) {
        visit(Relationship{static_cast<LinkKind>(u32(4)), u64(8), u64(16), u64(24), u64(32)});
        at += 40;
      } else if (id == 4) {
        visit(Event{u64(4), load<ThreadId>(at + 12), u64(12 + ThreadIdSize)});
        at += 20 + ThreadIdSize;
      } else if (id == 1) {
        visit(Entity{u64(4)});
        at += 12;
      } else if (id == 0) {
        visit(Label{u64(4), as_text({at + 16, u32(12) - 1})});
        at += 16 + padded(u32(12));
      } else {
        visit(EventClass{u64(4), u64(12)});
        at += 20;
      }
    }
    return true;
  }

  Declarations declarations_;
  MessageFormat format_;
  std::map<std::uint32_t, Meaning> meanings_;
  bool usual_ = false;
};

}  // namespace gatord::protocol
