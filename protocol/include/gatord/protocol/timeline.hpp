#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "gatord/protocol/bytes.hpp"
#include "gatord/protocol/dialect.hpp"
#include "gatord/protocol/packet.hpp"
#include "gatord/protocol/problem.hpp"

namespace gatord::protocol {

using Guid = std::uint64_t;

/// The labels that give a timeline its meaning. Their GUIDs differ between builds; their texts do not.
namespace labels {
inline constexpr std::string_view name = "name";
inline constexpr std::string_view type = "type";
inline constexpr std::string_view index = "index";
inline constexpr std::string_view backend_id = "backendId";
inline constexpr std::string_view child = "child";
inline constexpr std::string_view execution_of = "execution_of";
inline constexpr std::string_view process_id = "processId";
inline constexpr std::string_view layer = "layer";
inline constexpr std::string_view workload = "workload";
inline constexpr std::string_view network = "network";
inline constexpr std::string_view connection = "connection";
inline constexpr std::string_view inference = "inference";
inline constexpr std::string_view workload_execution = "workload_execution";
inline constexpr std::string_view start_of_life = "start_of_life";
inline constexpr std::string_view end_of_life = "end_of_life";
}  // namespace labels

enum class LinkKind : std::uint32_t { retention, execution, data, label };

std::string_view name_of(LinkKind kind);

struct Label {
  Guid guid = 0;
  std::string_view text;  ///< When decoded, valid while the packet is.
  bool operator==(const Label&) const = default;
};

struct Entity {
  Guid guid = 0;
  bool operator==(const Entity&) const = default;
};

struct EventClass {
  Guid guid = 0;
  Guid name = 0;
  bool operator==(const EventClass&) const = default;
};

struct Relationship {
  LinkKind kind = LinkKind::retention;
  Guid guid = 0;
  Guid head = 0;
  Guid tail = 0;
  Guid attribute = 0;  ///< 0 for none.
  bool operator==(const Relationship&) const = default;
};

struct Event {
  std::uint64_t timestamp_ns = 0;
  std::uint64_t thread = 0;
  Guid guid = 0;
  bool operator==(const Event&) const = default;
};

/// The index of each alternative is its usual declaration id.
using Message = std::variant<Label, Entity, EventClass, Relationship, Event>;

struct Declaration {
  std::uint32_t id = 0;
  std::string name;
  std::string display_name;
  std::string argument_types;
  std::string argument_names;
  bool operator==(const Declaration&) const = default;
};

struct Declarations {
  std::uint8_t stream_version = 4;
  std::uint8_t pointer_size = 8;
  std::uint8_t thread_id_size = 4;
  std::vector<Declaration> messages;
  bool operator==(const Declarations&) const = default;
};

/// What an agent of that dialect declares.
Declarations standard_declarations(Dialect dialect = Dialect::current);

/// Accepts a last string that lacks its NUL and padding, which is how Arm NN sends it.
Decoded<Declarations> decode_declarations(const Packet& packet);

/// With `cut_like_armnn`, the last four bytes are left out.
void encode(Writer& out, const Declarations& declarations, bool cut_like_armnn = false);

/// The sizes of a stream's message fields.
struct MessageFormat {
  std::uint8_t pointer_size = 8;
  std::uint8_t thread_id_size = 4;
  bool has_attributes = true;  ///< Whether event classes have a name and relationships an attribute.
};

/// Appends one message to the body of a `timeline_messages` packet.
void encode(Writer& out, const Message& message, MessageFormat format = {});

}  // namespace gatord::protocol
