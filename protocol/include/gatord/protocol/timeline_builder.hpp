#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "gatord/protocol/bytes.hpp"
#include "gatord/protocol/dialect.hpp"
#include "gatord/protocol/timeline.hpp"

namespace gatord::protocol {

/// Describes networks and their work with the messages that Arm NN of a given dialect would send.
///
/// Messages collect in packets of Arm NN's size; `flush` moves those to the caller's buffer.
class TimelineBuilder {
 public:
  explicit TimelineBuilder(ByteOrder order = ByteOrder::little, Dialect dialect = Dialect::current);

  /// A GUID that is not yet used, for one of the `declare_` calls. An entity may be declared more than once.
  Guid new_guid() { return next_guid_++; }

  void send_declarations();
  void send_well_known_labels();

  void declare_network(Guid network, std::string_view name = {});
  /// The start of life and process id, which a network gets when the timeline is on while it loads.
  void announce_load(Guid network, std::uint32_t pid, std::uint64_t timestamp_ns, std::uint64_t thread);
  void declare_layer(Guid layer, Guid network, std::string_view name);
  void connect_layers(Guid from, Guid to);
  void declare_workload(Guid workload, Guid layer, std::string_view backend);

  Guid begin_inference(Guid network, std::uint64_t timestamp_ns, std::uint64_t thread);
  Guid begin_execution(Guid workload, std::optional<Guid> inference, std::uint64_t timestamp_ns, std::uint64_t thread);
  /// Ends an inference or an execution.
  void end(Guid entity, std::uint64_t timestamp_ns, std::uint64_t thread);

  void flush(Buffer& out);

 private:
  void add(const Message& message);
  void close_packet();
  void declare_entity(Guid entity, Guid type);
  void attach(Guid entity, Guid value, Guid key);
  void attach_text(Guid entity, std::string_view text, Guid key);
  Guid retain(Guid head, Guid tail, Guid attribute);
  void stamp(Guid entity, Guid event_class, std::uint64_t timestamp_ns, std::uint64_t thread);

  ByteOrder order_;
  Dialect dialect_;
  MessageFormat format_;
  Guid next_guid_ = 0;
  Buffer body_;
  Buffer packets_;
};

}  // namespace gatord::protocol
