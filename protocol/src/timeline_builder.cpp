#include "gatord/protocol/timeline_builder.hpp"

#include "gatord/protocol/short_messages.hpp"

namespace gatord::protocol {
namespace {

constexpr std::size_t armnn_buffer_size = 4096;

/// Any stable hash with the top bit set would do, but for the labels that old releases leave undeclared.
Guid label_guid(std::string_view text) {
  if (const auto fixed = undeclared_label_guid(text)) return *fixed;
  Guid fnv = 0xcbf29ce484222325;
  for (const std::uint8_t byte : as_bytes(text)) fnv = (fnv ^ byte) * 0x100000001b3;
  return fnv | Guid{1} << 63;
}

template <const std::string_view& Text>
Guid known() {
  static const Guid guid = label_guid(Text);
  return guid;
}

}  // namespace

TimelineBuilder::TimelineBuilder(ByteOrder order, Dialect dialect)
    : order_(order),
      dialect_(dialect),
      format_{8, standard_declarations(dialect).thread_id_size, !has_short_messages(dialect)} {}

void TimelineBuilder::send_declarations() {
  close_packet();
  Writer out(packets_, order_);
  encode(out, standard_declarations(dialect_), true);
}

void TimelineBuilder::send_well_known_labels() {
  if (dialect_ <= Dialect::v20_02) return;
  const auto declare = [this](std::initializer_list<std::string_view> texts) {
    for (const std::string_view text : texts) add(Label{label_guid(text), text});
  };
  declare({labels::name, labels::type, labels::index, labels::backend_id});
  if (dialect_ == Dialect::current) declare({labels::child, labels::execution_of, labels::process_id});
  declare({labels::layer, labels::workload, labels::network, labels::connection, labels::inference,
           labels::workload_execution});
  if (format_.has_attributes) declare({labels::start_of_life, labels::end_of_life});
  add(EventClass{start_class_guid, known<labels::start_of_life>()});
  add(EventClass{end_class_guid, known<labels::end_of_life>()});
  close_packet();
}

void TimelineBuilder::declare_network(Guid network, std::string_view name) {
  declare_entity(network, known<labels::network>());
  if (!name.empty()) attach_text(network, name, known<labels::name>());
}

void TimelineBuilder::announce_load(Guid network, std::uint32_t pid, std::uint64_t timestamp_ns, std::uint64_t thread) {
  if (dialect_ != Dialect::current) return;
  stamp(network, start_class_guid, timestamp_ns, thread);
  attach_text(network, std::to_string(pid), known<labels::process_id>());
}

void TimelineBuilder::declare_layer(Guid layer, Guid network, std::string_view name) {
  add(Entity{layer});
  attach_text(layer, name, known<labels::name>());
  attach(layer, known<labels::layer>(), known<labels::type>());
  retain(network, layer, known<labels::child>());
}

void TimelineBuilder::connect_layers(Guid from, Guid to) {
  const Guid link = retain(from, to, known<labels::connection>());
  if (dialect_ != Dialect::current) attach(link, known<labels::connection>(), known<labels::type>());
}

void TimelineBuilder::declare_workload(Guid workload, Guid layer, std::string_view backend) {
  declare_entity(workload, known<labels::workload>());
  attach_text(workload, backend, known<labels::backend_id>());
  retain(layer, workload, known<labels::child>());
}

Guid TimelineBuilder::begin_inference(Guid network, std::uint64_t timestamp_ns, std::uint64_t thread) {
  const Guid inference = new_guid();
  declare_entity(inference, known<labels::inference>());
  retain(network, inference, known<labels::execution_of>());
  stamp(inference, start_class_guid, timestamp_ns, thread);
  return inference;
}

Guid TimelineBuilder::begin_execution(Guid workload, std::optional<Guid> inference, std::uint64_t timestamp_ns,
                                      std::uint64_t thread) {
  const Guid execution = new_guid();
  declare_entity(execution, known<labels::workload_execution>());
  if (inference) retain(*inference, execution, known<labels::child>());
  retain(workload, execution, known<labels::execution_of>());
  stamp(execution, start_class_guid, timestamp_ns, thread);
  return execution;
}

void TimelineBuilder::end(Guid entity, std::uint64_t timestamp_ns, std::uint64_t thread) {
  stamp(entity, end_class_guid, timestamp_ns, thread);
}

void TimelineBuilder::flush(Buffer& out) {
  close_packet();
  Writer(out).bytes(packets_);
  packets_.clear();
}

void TimelineBuilder::add(const Message& message) {
  const auto* label = std::get_if<Label>(&message);
  const std::size_t at_most = 40 + (label != nullptr ? label->text.size() : 0);
  if (header_size + body_.size() + at_most > armnn_buffer_size) close_packet();
  Writer out(body_, order_);
  encode(out, message, format_);
  if (dialect_ <= Dialect::v20_02) close_packet();
}

void TimelineBuilder::close_packet() {
  if (body_.empty()) return;
  Writer out(packets_, order_);
  write_packet(out, PacketKind::timeline_messages, [&] { out.bytes(body_); });
  body_.clear();
}

void TimelineBuilder::declare_entity(Guid entity, Guid type) {
  add(Entity{entity});
  attach(entity, type, known<labels::type>());
}

void TimelineBuilder::attach(Guid entity, Guid value, Guid key) {
  const Guid link = new_guid();
  add(Relationship{LinkKind::label, link, entity, value, key});
  if (!format_.has_attributes) add(Relationship{LinkKind::label, new_guid(), link, key});
}

void TimelineBuilder::attach_text(Guid entity, std::string_view text, Guid key) {
  const Guid value = label_guid(text);
  add(Label{value, text});
  attach(entity, value, key);
}

Guid TimelineBuilder::retain(Guid head, Guid tail, Guid attribute) {
  const Guid link = new_guid();
  add(Relationship{LinkKind::retention, link, head, tail, dialect_ == Dialect::current ? attribute : 0});
  return link;
}

void TimelineBuilder::stamp(Guid entity, Guid event_class, std::uint64_t timestamp_ns, std::uint64_t thread) {
  const Guid event = new_guid();
  add(Event{timestamp_ns, thread, event});
  add(Relationship{LinkKind::execution, new_guid(), entity, event, event_class});
  if (!format_.has_attributes) add(Relationship{LinkKind::data, new_guid(), event, event_class});
}

}  // namespace gatord::protocol
