#include "server/ingest/pipe/dissector.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "gatord/mock/snapshot.hpp"
#include "gatord/protocol/framer.hpp"
#include "support/text/text.hpp"

namespace gatord::ingest {
namespace {

using namespace protocol;

std::string in_quotes(std::string_view text) { return '"' + support::printable(text) + '"'; }

std::string guid_text(Guid guid) { return guid >> 32 == 0 ? std::to_string(guid) : hex(guid); }

class Dissection {
 public:
  template <class... Arguments>
  void line(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    text += "    ";
    fmt::format_to(std::back_inserter(text), format, std::forward<Arguments>(arguments)...);
    text += '\n';
  }

  void show_hex(Bytes bytes, std::uint64_t offset) {
    constexpr std::size_t row = 16;
    constexpr std::size_t most = 64U << 10;
    for (std::size_t at = 0; at < std::min(bytes.size(), most); at += row) {
      line("{:>10}: {:02x}", offset + at, fmt::join(bytes.subspan(at, std::min(row, bytes.size() - at)), " "));
    }
    if (bytes.size() > most) line("and {} more bytes", bytes.size() - most);
  }

  void show(const Problem& problem) {
    const CodeInfo& info = info_of(problem.code);
    line("! {} {}: {}", name_of(info.severity), info.name, support::printable(mock::Finding{problem}.message()));
  }

  template <class T>
  void show(const Decoded<T>& decoded) {
    if (decoded.value) show(*decoded.value);
  }

  void show(const Metadata& metadata) {
    line("magic={} version={} max_data_length={} pid={}", hex(stream_magic), metadata.version.text(),
         metadata.max_data_length, metadata.pid);
    line("info={} hardware_version={} software_version={} process_name={}", in_quotes(metadata.info),
         in_quotes(metadata.hardware_version), in_quotes(metadata.software_version), in_quotes(metadata.process_name));
    for (const auto& [header, version] : metadata.packet_versions) {
      line("packet_version header={} version={} ({})", hex(header.word), version.text(), name_of(header.kind()));
    }
  }

  void show(const Directory& directory) {
    for (const Device& device : directory.devices)
      line("device uid={} cores={} name={}", device.uid, device.cores, in_quotes(device.name));
    for (const CounterSet& set : directory.counter_sets)
      line("counter_set uid={} count={} name={}", set.uid, set.count, in_quotes(set.name));
    for (const Category& category : directory.categories) {
      line("category name={} counters={}", in_quotes(category.name), category.counters.size());
      for (const Counter& c : category.counters) {
        line(
            "  counter uid={} max_uid={} name={} class={} interpolation={} multiplier={} units={} device_uid={} "
            "counter_set_uid={} description={}",
            c.uid, c.max_uid, in_quotes(c.name), name_of(c.counter_class), name_of(c.interpolation), c.multiplier,
            in_quotes(c.units), c.device_uid, c.counter_set_uid, in_quotes(c.description));
      }
    }
  }

  void show(const PeriodicSelection& selection) {
    line("period_us={} uids=[{}]", selection.period_us, fmt::join(selection.uids, " "));
  }
  void show(const JobSelection& selection) {
    line("object_id={} uids=[{}]", selection.object_id, fmt::join(selection.uids, " "));
  }

  void show(const CaptureView& capture) {
    line("timestamp_ns={}{}", capture.timestamp_ns,
         capture.job ? fmt::format(" object_id={}", capture.job->object_id) : "");
    for (std::size_t i = 0; i < capture.size(); ++i) line("uid={} value={}", capture[i].uid, capture[i].value);
  }

  void show(const Declarations& declarations) {
    line("stream_version={} pointer_size={} thread_id_size={}", declarations.stream_version, declarations.pointer_size,
         declarations.thread_id_size);
    for (const Declaration& d : declarations.messages) {
      line("declaration id={} name={} display_name={} argument_types={} argument_names={}", d.id, in_quotes(d.name),
           in_quotes(d.display_name), in_quotes(d.argument_types), in_quotes(d.argument_names));
    }
  }

  void show_messages(const Packet& packet, const MessageReader& reader) {
    has_attributes_ = reader.format().has_attributes;
    reader.read(packet, [this](const auto& message) { this->show(message); });
  }

  std::string text;

 private:
  [[nodiscard]] std::string attribute(std::string_view name, Guid guid) const {
    return has_attributes_ ? fmt::format(" {}={}", name, guid_text(guid)) : "";
  }

  void show(const Label& label) { line("label guid={} text={}", guid_text(label.guid), in_quotes(label.text)); }
  void show(const Entity& entity) { line("entity guid={}", guid_text(entity.guid)); }
  void show(const EventClass& event_class) {
    line("event_class guid={}{}", guid_text(event_class.guid), attribute("name", event_class.name));
  }
  void show(const Relationship& link) {
    line("relationship kind={} guid={} head={} tail={}{}", name_of(link.kind), guid_text(link.guid),
         guid_text(link.head), guid_text(link.tail), attribute("attribute", link.attribute));
  }
  void show(const Event& event) {
    line("event timestamp_ns={} thread={} guid={}", event.timestamp_ns, event.thread, guid_text(event.guid));
  }
  void show(const ForeignMessage& message) {
    line("message id={} name={} arguments=[{:02x}]", message.declaration->id,
         support::printable(excerpt(message.declaration->name)), fmt::join(message.arguments, " "));
  }

  bool has_attributes_ = true;
};

}  // namespace

std::string dissect(const SeenPacket& seen, bool with_hex) {
  const Packet& packet = seen.packet;
  const Header header = packet.header;
  Dissection out;
  out.text = fmt::format("offset={} family={} id={} class={} type={} length={}{}: {}\n", packet.offset, header.family(),
                         header.id(), header.packet_class(), header.type(), packet.body.size(),
                         header.family() == timeline_family ? fmt::format(" stream_id={}", header.stream_id()) : "",
                         name_of(packet.kind()));
  switch (packet.kind()) {
    case PacketKind::metadata:
      out.show(decode_metadata(packet));
      break;
    case PacketKind::directory:
      out.show(decode_directory(packet));
      break;
    case PacketKind::periodic_selection:
      out.show(decode_periodic_selection(packet));
      break;
    case PacketKind::job_selection:
      out.show(decode_job_selection(packet));
      break;
    case PacketKind::periodic_capture:
    case PacketKind::capture_before_job:
    case PacketKind::capture_after_job:
      out.show(decode_capture(packet));
      break;
    case PacketKind::timeline_declarations:
      out.show(decode_declarations(packet));
      break;
    case PacketKind::timeline_messages:
      if (seen.reader != nullptr) out.show_messages(packet, *seen.reader);
      break;
    default:
      with_hex = true;
  }
  for (const Problem& problem : seen.problems) out.show(problem);
  if (with_hex || seen.refused) out.show_hex(packet.body, packet.body_offset());
  return std::move(out.text);
}

std::string dissect_sent(Bytes bytes, ByteOrder order) {
  Dissection out;
  Packet packet;
  Framer framer(order);
  Bytes rest = bytes;
  const bool whole = framer.next(rest, packet) && rest.empty();
  out.text = whole ? fmt::format("family={} id={} length={}: {}\n", packet.header.family(), packet.header.id(),
                                 packet.body.size(), name_of(packet.kind()))
                   : fmt::format("{} bytes that are not one packet\n", bytes.size());
  if (whole && packet.kind() == PacketKind::periodic_selection) out.show(decode_periodic_selection(packet));
  if (whole && packet.kind() == PacketKind::job_selection) out.show(decode_job_selection(packet));
  out.show_hex(bytes, 0);
  return std::move(out.text);
}

std::string dissect_broken(std::uint64_t offset, Bytes rest, const Problem& problem) {
  Dissection out;
  out.text = fmt::format("offset={}: no whole packet\n", offset);
  out.show(problem);
  out.show_hex(rest, offset);
  return std::move(out.text);
}

}  // namespace gatord::ingest
