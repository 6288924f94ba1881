#include "gatord/protocol/message_reader.hpp"

#include "cursor.hpp"

namespace gatord::protocol {
namespace {

enum Alternative : std::size_t { label, entity, event_class, relationship, event, foreign };

/// A message is known by its name or, failing that, by its usual id; its argument types must fit either way.
std::size_t alternative_of(const Declaration& declaration) {
  static const auto current = standard_declarations(Dialect::current).messages;
  static const auto older = standard_declarations(Dialect::v20_02).messages;
  std::size_t candidate = declaration.id;
  for (const Declaration& standard : current) {
    if (standard.name == declaration.name) candidate = standard.id;
  }
  if (candidate >= foreign) return foreign;
  const std::string& types = declaration.argument_types;
  return types == current[candidate].argument_types || types == older[candidate].argument_types ? candidate : foreign;
}

void skip_arguments(Cursor& body, std::string_view types, MessageFormat format) {
  for (const char type : types) {
    if (type == 's')
      body.string("string argument");
    else if (type == 'p')
      body.take(format.pointer_size, "argument");
    else if (type == 't')
      body.take(format.thread_id_size, "argument");
    else
      body.take(type == 'i' || type == 'I' ? 4 : 8, "argument");
  }
}

Relationship read_relationship(Cursor& body, MessageFormat format) {
  const std::uint32_t kind = body.u32("relationship kind");
  if (kind > static_cast<std::uint32_t>(LinkKind::label)) {
    throw Malformed({Code::bad_relationship, body.offset() - 4, "relationship kind", std::to_string(kind), "0 to 3"});
  }
  const auto guid = [&](std::string_view field) { return body.sized(format.pointer_size, field); };
  return {static_cast<LinkKind>(kind), guid("relationship GUID"), guid("relationship head"), guid("relationship tail"),
          format.has_attributes ? guid("relationship attribute") : 0};
}

}  // namespace

MessageReader::MessageReader(Declarations declarations, bool force_attributes)
    : declarations_(std::move(declarations)), format_{declarations_.pointer_size, declarations_.thread_id_size, true} {
  std::size_t in_usual_place = 0;
  for (std::size_t i = 0; i < declarations_.messages.size(); ++i) {
    const Declaration& declaration = declarations_.messages[i];
    const std::size_t alternative = alternative_of(declaration);
    meanings_[declaration.id] = {alternative, i};
    if (alternative != foreign && alternative == declaration.id) ++in_usual_place;
    if (alternative == relationship && declaration.argument_types == "Ippp") format_.has_attributes = force_attributes;
  }
  usual_ = in_usual_place == foreign && format_.pointer_size == 8 && format_.has_attributes;
}

std::optional<Problem> MessageReader::read_any(const Packet& packet, std::vector<AnyMessage>& messages) const {
  Cursor body(packet);
  const auto guid = [&](std::string_view field) { return body.sized(format_.pointer_size, field); };
  const auto read_message = [&]() -> AnyMessage {
    const std::uint32_t id = body.u32("message id");
    const auto meaning = meanings_.find(id);
    if (meaning == meanings_.end()) {
      throw Malformed({Code::undeclared_message, body.offset() - 4, "message id", std::to_string(id),
                       "one of the " + std::to_string(meanings_.size()) + " declared ids"});
    }
    switch (meaning->second.alternative) {
      case label:
        return Label{guid("label GUID"), body.string("label text")};
      case entity:
        return Entity{guid("entity GUID")};
      case event_class:
        return EventClass{guid("class GUID"), format_.has_attributes ? guid("class name") : 0};
      case relationship:
        return read_relationship(body, format_);
      case event:
        return Event{body.u64("event timestamp"), body.sized(format_.thread_id_size, "event thread"),
                     guid("event GUID")};
      default:
        const Declaration& declaration = declarations_.messages[meaning->second.declaration];
        const std::size_t start = body.position();
        skip_arguments(body, declaration.argument_types, format_);
        return ForeignMessage{&declaration, packet.body.subspan(start, body.position() - start)};
    }
  };
  std::vector<Problem> problems;
  attempt(problems, [&] {
    while (body.remaining() > 0) messages.push_back(read_message());
  });
  return problems.empty() ? std::nullopt : std::optional(problems.front());
}

}  // namespace gatord::protocol
