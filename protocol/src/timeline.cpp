#include "gatord/protocol/timeline.hpp"

#include <array>
#include <set>

#include "cursor.hpp"

namespace gatord::protocol {
namespace {

/// Bounds the work that one four-byte message can ask for.
constexpr std::size_t max_arguments = 64;
constexpr std::size_t max_declarations = 4096;

std::uint8_t read_width(Cursor& body, std::string_view field) {
  const std::uint8_t size = body.u8(field);
  if (size != 4 && size != 8) {
    throw Malformed({Code::bad_declarations, body.offset() - 1, std::string(field), std::to_string(size), "4 or 8"});
  }
  return size;
}

Declaration read_declaration(Cursor& body, bool last) {
  Declaration declaration{.id = body.u32("declaration id")};
  declaration.name = body.string("declaration name");
  declaration.display_name = body.string("display name");
  const std::uint64_t types_offset = body.offset();
  const std::string& types = declaration.argument_types = body.string("argument types");
  if (types.find_first_not_of("@tpsiIlLF") != std::string::npos || types.size() > max_arguments) {
    throw Malformed({Code::bad_declarations, types_offset, "argument types", excerpt(types),
                     "at most " + std::to_string(max_arguments) + " of @tpsiIlLF"});
  }
  declaration.argument_names = body.string("argument names", last);
  return declaration;
}

Declarations read_declarations(Cursor body) {
  Declarations declarations{
      body.u8("stream version"), read_width(body, "pointer size"), read_width(body, "thread id size"), {}};
  const std::uint32_t count = body.u32("declaration count");
  if (count > max_declarations) {
    throw Malformed({Code::bad_declarations, body.offset() - 4, "declaration count", std::to_string(count),
                     "at most " + std::to_string(max_declarations)});
  }
  std::set<std::uint32_t> ids;
  for (std::uint32_t i = 0; i < count; ++i) {
    const std::uint64_t offset = body.offset();
    const std::uint32_t id = declarations.messages.emplace_back(read_declaration(body, i + 1 == count)).id;
    if (!ids.insert(id).second) {
      throw Malformed({Code::bad_declarations, offset, "declaration id", std::to_string(id), "an id that is new"});
    }
  }
  return declarations;
}

struct MessageWriter {
  Writer& out;
  MessageFormat format;

  void sized(std::uint64_t value, std::size_t size) const {
    if (size == 4)
      out.u32(static_cast<std::uint32_t>(value));
    else
      out.u64(value);
  }
  void guid(Guid value) const { sized(value, format.pointer_size); }

  void operator()(const Label& label) const {
    guid(label.guid);
    out.string(label.text);
  }
  void operator()(const Entity& entity) const { guid(entity.guid); }
  void operator()(const EventClass& event_class) const {
    guid(event_class.guid);
    if (format.has_attributes) guid(event_class.name);
  }
  void operator()(const Relationship& link) const {
    out.u32(static_cast<std::uint32_t>(link.kind));
    for (const Guid value : {link.guid, link.head, link.tail}) guid(value);
    if (format.has_attributes) guid(link.attribute);
  }
  void operator()(const Event& event) const {
    out.u64(event.timestamp_ns);
    sized(event.thread, format.thread_id_size);
    guid(event.guid);
  }
};

}  // namespace

std::string_view name_of(LinkKind kind) {
  constexpr std::array<std::string_view, 4> names{"retention", "execution", "data", "label"};
  return names.at(static_cast<std::size_t>(kind));
}

Declarations standard_declarations(Dialect dialect) {
  const bool current = dialect == Dialect::current;
  const std::string link_names = "relationshipType,relationshipGuid,headGuid,tailGuid";
  return {.thread_id_size = static_cast<std::uint8_t>(current ? 4 : 8),
          .messages = {
              {0, "declareLabel", "declare label", "ps", "guid,value"},
              {1, "declareEntity", "declare entity", "p", "guid"},
              {2, "declareEventClass", "declare event class", current ? "pp" : "p", current ? "guid,nameGuid" : "guid"},
              {3, "declareRelationship", "declare relationship", current ? "Ipppp" : "Ippp",
               current ? link_names + ",attributeGuid" : link_names},
              {4, "declareEvent", "declare event", "@tp", "timestamp,threadId,eventGuid"},
          }};
}

Decoded<Declarations> decode_declarations(const Packet& packet) {
  Decoded<Declarations> decoded;
  attempt(decoded.problems, [&] { decoded.value = read_declarations(Cursor(packet)); });
  return decoded;
}

void encode(Writer& out, const Declarations& declarations, bool cut_like_armnn) {
  write_packet(out, PacketKind::timeline_declarations, [&] {
    out.u8(declarations.stream_version);
    out.u8(declarations.pointer_size);
    out.u8(declarations.thread_id_size);
    out.u32(static_cast<std::uint32_t>(declarations.messages.size()));
    for (const Declaration& message : declarations.messages) {
      out.u32(message.id);
      out.string(message.name);
      out.string(message.display_name);
      out.string(message.argument_types);
      out.string(message.argument_names);
    }
    if (cut_like_armnn) out.drop_last(4);
  });
}

void encode(Writer& out, const Message& message, MessageFormat format) {
  out.u32(static_cast<std::uint32_t>(message.index()));
  std::visit(MessageWriter{out, format}, message);
}

}  // namespace gatord::protocol
