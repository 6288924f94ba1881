// Makes a long stream out of a short recording. The packets keep their sizes and their messages.

#include <algorithm>
#include <variant>

#include <fmt/format.h>

#include "gatord/protocol/framer.hpp"
#include "gatord/protocol/message_reader.hpp"
#include "support/files/input_file.hpp"
#include "tests/bench/loads.hpp"

namespace gatord::bench {
namespace {

using protocol::Guid;
using Messages = std::vector<protocol::Message>;

constexpr std::size_t recorded_layers = 5;

/// A recording of one network, up to the end of its last inference.
struct Recording {
  Buffer introduction;            ///< It ends with the network's description.
  std::vector<Messages> packets;  ///< Of the inferences, and of the workloads that Arm NN makes for each.
};

Messages messages_of(const protocol::Packet& packet) {
  Messages messages;
  if (packet.kind() != protocol::PacketKind::timeline_messages) return messages;
  protocol::MessageReader(protocol::standard_declarations()).read(packet, [&]<class T>(const T& message) {
    if constexpr (!std::is_same_v<T, protocol::ForeignMessage>) messages.emplace_back(message);
  });
  return messages;
}

/// The labels of the result point into `file`.
Recording split_recording(protocol::Bytes file) {
  Recording recording;
  protocol::Framer framer(protocol::ByteOrder::little);
  protocol::Bytes rest = file;
  for (protocol::Packet packet; framer.next(rest, packet);) {
    Messages messages = messages_of(packet);
    if (messages.empty() || !std::holds_alternative<protocol::Entity>(messages.front())) continue;
    if (recording.introduction.empty())
      protocol::Writer(recording.introduction).bytes(file.first(framer.offset()));
    else
      recording.packets.push_back(std::move(messages));
  }
  return recording;
}

/// Moves a message to a later repetition.
struct Shift {
  Guid first_fresh;  ///< Lower GUIDs are of the network's description.
  Guid guids = 0;
  std::uint64_t ns = 0;

  void renew(Guid& guid) const {
    const bool is_hash_of_text = guid >> 63 != 0;
    if (guid >= first_fresh && !is_hash_of_text) guid += guids;
  }
  void operator()(protocol::Label& /*label*/) const {}
  void operator()(protocol::EventClass& /*event_class*/) const {}
  void operator()(protocol::Entity& entity) const { renew(entity.guid); }
  void operator()(protocol::Relationship& link) const {
    renew(link.guid);
    renew(link.head);
    renew(link.tail);
  }
  void operator()(protocol::Event& event) const {
    renew(event.guid);
    event.timestamp_ns += ns;
  }
};

struct RecordedTotals {
  std::uint64_t inferences = 0;
  std::uint64_t inference_ns = 0;
  std::uint64_t layer_ns = 0;
  std::uint64_t first_time = UINT64_MAX;
  std::uint64_t last_time = 0;
};

/// An inference is one packet. Its outer events are its own, and those between are the starts and ends of its layers.
RecordedTotals totals_of(const Recording& recording) {
  RecordedTotals totals;
  for (const Messages& packet : recording.packets) {
    std::vector<std::uint64_t> times;
    for (const protocol::Message& message : packet) {
      if (const auto* event = std::get_if<protocol::Event>(&message)) times.push_back(event->timestamp_ns);
    }
    if (times.empty()) continue;
    ++totals.inferences;
    totals.inference_ns += times.back() - times.front();
    for (std::size_t start = 1; start + 2 < times.size(); start += 2)
      totals.layer_ns += times[start + 1] - times[start];
    totals.first_time = std::min(totals.first_time, times.front());
    totals.last_time = times.back();
  }
  return totals;
}

}  // namespace

Load armnn_timeline(std::uint64_t bytes) {
  const std::string file = support::InputFile(GATORD_SOURCE_DIR "/tests/data/preloaded-23.08.pipe").read_rest(1U << 20);
  const Recording recording = split_recording(protocol::as_bytes(file));
  const RecordedTotals totals = totals_of(recording);
  const Guid first_guid = std::get<protocol::Entity>(recording.packets.front().front()).guid;
  const Guid last_guid = std::get<protocol::Relationship>(recording.packets.back().back()).guid;

  Load load{recording.introduction};
  load.block.reserve(bytes + file.size());
  protocol::Writer out(load.block);
  std::uint64_t repetitions = 0;
  for (Shift shift{first_guid}; load.block.size() < bytes; ++repetitions) {
    for (const Messages& packet : recording.packets) {
      write_packet(out, protocol::PacketKind::timeline_messages, [&] {
        for (protocol::Message message : packet) {
          std::visit(shift, message);
          encode(out, message);
        }
      });
    }
    shift.guids += last_guid + 1 - first_guid;
    shift.ns += totals.last_time + 1000 - totals.first_time;
  }
  const std::uint64_t inferences = repetitions * totals.inferences;
  load.items = inferences * recorded_layers;
  load.expectations = fmt::format(
      "EXPECT inferences == {0}\nEXPECT layer * executions == {0}\n"
      "EXPECT inferences total == {1}ns\nEXPECT layers * total == {2}ns\n",
      inferences, repetitions * totals.inference_ns, repetitions * totals.layer_ns);
  return load;
}

}  // namespace gatord::bench
