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

/// The eight messages in which Arm NN describes an execution, which are nearly all of a timeline: the entity, a label
/// link from it, two retention links to it, and twice an event with an execution link. Only their shape has been
/// checked, not what the GUIDs mean.
struct SpanMessages {
  Guid entity;
  Guid label;
  Guid label_attribute;
  Guid first_attribute;
  Guid second_head;
  Guid second_attribute;
  Event first_event;
  Guid first_class;
  Event second_event;
  Guid second_class;
};

/// Reads messages as they are on the wire.
class MessageReader {
 public:
  /// `force_attributes` is for the release that announces short messages and sends long ones.
  explicit MessageReader(Declarations declarations, bool force_attributes = false);

  [[nodiscard]] const Declarations& declarations() const { return declarations_; }
  [[nodiscard]] const MessageFormat& format() const { return format_; }

  /// Calls `visit` with each Label, Entity, EventClass, Relationship, Event and ForeignMessage; or with none of them,
  /// if there is a problem. A visitor with `bool take_whole(const SpanMessages&)` may get those eight at once; if it
  /// answers false, they follow one by one.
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

  // Where the messages of SpanMessages start, with thread ids of four bytes.
  enum SpanOffset : std::ptrdiff_t {
    label_at = 12,
    first_at = 52,
    second_at = 92,
    start_at = 132,
    end_at = 196,
    span_size = 260
  };
  static constexpr std::ptrdiff_t event_size = 24;

  /// For the bytes of an entity message and what follows, in a body that `is_usual`.
  static bool is_span(const std::uint8_t* at) {
    const auto u64 = [at](std::ptrdiff_t offset) { return load<std::uint64_t>(at + offset); };
    const auto is_link = [&](std::ptrdiff_t link, LinkKind kind) {
      return u64(link) == (std::uint64_t{static_cast<std::uint32_t>(kind)} << 32 | 3);
    };
    const auto head = [&](std::ptrdiff_t link) { return u64(link + 16); };
    const auto tail = [&](std::ptrdiff_t link) { return u64(link + 24); };
    const Guid entity = u64(4);
    const auto is_stamp = [&](std::ptrdiff_t event) {
      const std::ptrdiff_t link = event + event_size;
      return load<std::uint32_t>(at + event) == 4 && is_link(link, LinkKind::execution) && head(link) == entity &&
             tail(link) == u64(event + 16);
    };
    return is_link(label_at, LinkKind::label) && head(label_at) == entity && is_link(first_at, LinkKind::retention) &&
           tail(first_at) == entity && is_link(second_at, LinkKind::retention) && tail(second_at) == entity &&
           is_stamp(start_at) && is_stamp(end_at);
  }

  static SpanMessages read_span(const std::uint8_t* at) {
    const auto u64 = [at](std::ptrdiff_t offset) { return load<std::uint64_t>(at + offset); };
    const auto attribute = [&](std::ptrdiff_t link) { return u64(link + 32); };
    const auto event = [&](std::ptrdiff_t offset) {
      return Event{u64(offset + 4), load<std::uint32_t>(at + offset + 12), u64(offset + 16)};
    };
    return {u64(4),
            u64(label_at + 24),
            attribute(label_at),
            attribute(first_at),
            u64(second_at + 16),
            attribute(second_at),
            event(start_at),
            attribute(start_at + event_size),
            event(end_at),
            attribute(end_at + event_size)};
  }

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
        if constexpr (ThreadIdSize == 4 && requires { visit.take_whole(SpanMessages{}); }) {
          if (end - at >= span_size && is_span(at) && visit.take_whole(read_span(at))) {
            at += span_size;
            continue;
          }
        }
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
