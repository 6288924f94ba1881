// The fast path for timelines against the plain path, on streams that are whole and on streams with seeded damage.

#include <random>
#include <variant>

#include <gmock/gmock.h>

#include "gatord/protocol/timeline_builder.hpp"
#include "server/report/machine/json.hpp"
#include "support/files/input_file.hpp"
#include "tests/helpers/streams.hpp"

namespace gatord::ingest {
namespace {

using protocol::Buffer;
using protocol::Guid;
using protocol::Message;

/// Inferences of two networks, with new workloads for each input and output. The first network is reloaded halfway.
Buffer built_timeline() {
  Buffer stream;
  protocol::Writer out(stream);
  encode(out, protocol::Metadata{.info = "ArmNN", .software_version = "Armnn 33.0"});
  encode(out, protocol::Directory{});
  protocol::TimelineBuilder builder;
  builder.send_declarations();
  builder.send_well_known_labels();

  struct Network {
    Guid guid = 0;
    std::array<Guid, 4> layers{};
    std::array<Guid, 4> workloads{};
  };
  const auto add_workload = [&](Network& network, std::size_t layer) {
    network.workloads.at(layer) = builder.new_guid();
    builder.declare_workload(network.workloads.at(layer), network.layers.at(layer), layer == 3 ? "CpuAcc" : "CpuRef");
  };
  const auto load = [&](const std::string& prefix) {
    Network network{builder.new_guid()};
    builder.declare_network(network.guid);
    builder.announce_load(network.guid, 1, 1, 1);
    for (std::size_t layer = 0; layer < network.layers.size(); ++layer) {
      network.layers.at(layer) = builder.new_guid();
      builder.declare_layer(network.layers.at(layer), network.guid, prefix + std::to_string(layer));
      if (layer == 1 || layer == 2) add_workload(network, layer);
    }
    builder.flush(stream);
    return network;
  };

  std::array networks{load("a"), load("b")};
  std::uint64_t time = 10;
  for (std::size_t round = 0; round < 48; ++round) {
    if (round == 24) networks[0] = load("a");
    Network& network = networks.at(round % 2);
    for (const std::size_t layer : {0U, 3U}) {
      add_workload(network, layer);
      builder.flush(stream);
    }
    const Guid inference = builder.begin_inference(network.guid, time, round % 3);
    for (const Guid workload : network.workloads) {
      const Guid execution = builder.begin_execution(workload, inference, time, round % 3);
      time += 100 + time % 977;
      builder.end(execution, time, round % 3);
    }
    builder.end(inference, time, round % 3);
    builder.flush(stream);
  }
  return stream;
}

/// A stream taken apart, to be damaged in ways that keep its packets well formed.
class EditableStream {
 public:
  /// The stream must outlive this.
  EditableStream(protocol::Bytes stream, unsigned seed) : random_(seed) {
    protocol::Framer framer;
    protocol::Bytes rest = stream;
    const protocol::MessageReader reader(protocol::standard_declarations());
    for (protocol::Packet packet; framer.next(rest, packet);) {
      Part& part = parts_.emplace_back();
      const protocol::Bytes bytes = stream.subspan(packet.offset, framer.offset() - packet.offset);
      if (packet.kind() == protocol::PacketKind::timeline_declarations) declarations_ = bytes;
      if (packet.kind() != protocol::PacketKind::timeline_messages) {
        part.other_packet = bytes;
        continue;
      }
      reader.read({packet.header, packet.order, false, 0, bytes.last(packet.body.size())},
                  [&]<class T>(const T& message) {
                    if constexpr (!std::is_same_v<T, protocol::ForeignMessage>) part.messages.emplace_back(message);
                  });
    }
  }

  void damage() {
    const std::size_t at = 4 + below(parts_.size() - 5);
    std::vector<Message>& messages = parts_[at].messages;
    if (messages.empty()) return;
    const auto message = messages.begin() + static_cast<std::ptrdiff_t>(below(messages.size()));
    const auto next_part = parts_.begin() + static_cast<std::ptrdiff_t>(at + 1);
    switch (below(10)) {
      case 0:
        return messages.clear();
      case 1:
        messages.erase(message);
        return;
      case 2:
        return std::swap(parts_[at], parts_[std::min(at + 1 + below(4), parts_.size() - 1)]);
      case 3:
        parts_.insert(next_part, Part(parts_[at]));
        return;
      case 4:
        parts_.insert(next_part, {.other_packet = declarations_});
        return;
      case 5: {
        Part second{.messages = {message, messages.end()}};
        messages.erase(message, messages.end());
        parts_.insert(next_part, std::move(second));
        return;
      }
      case 6:
        return replace_guid(messages, guid_in(*message), other_guid(at));
      case 7:
        messages.insert(messages.end(), next_part->messages.begin(), next_part->messages.end());
        return next_part->messages.clear();
      default:
        return change_field(*message, other_guid(at));
    }
  }

  [[nodiscard]] Buffer bytes() const {
    Buffer stream;
    protocol::Writer out(stream);
    for (const Part& part : parts_) {
      out.bytes(part.other_packet);
      if (part.messages.empty()) continue;
      write_packet(out, protocol::PacketKind::timeline_messages, [&] {
        for (const Message& message : part.messages) encode(out, message);
      });
    }
    return stream;
  }

 private:
  struct Part {
    protocol::Bytes other_packet;
    std::vector<Message> messages;
  };

  std::size_t below(std::size_t end) { return random_() % end; }

  static std::vector<Guid*> guids_of(Message& message) {
    if (auto* link = std::get_if<protocol::Relationship>(&message))
      return {&link->guid, &link->head, &link->tail, &link->attribute};
    return {std::visit([](auto& other) { return &other.guid; }, message)};
  }

  Guid& guid_in(Message& message) {
    const std::vector<Guid*> guids = guids_of(message);
    return *guids[below(guids.size())];
  }

  /// One that the stream uses, often in that same part.
  Guid other_guid(std::size_t at) {
    std::vector<Message>& messages = parts_[below(2) == 0 ? at : below(parts_.size())].messages;
    return messages.empty() ? 0 : guid_in(messages[below(messages.size())]);
  }

  static void replace_guid(std::vector<Message>& messages, Guid old_guid, Guid new_guid) {
    for (Message& message : messages) {
      for (Guid* guid : guids_of(message)) *guid = *guid == old_guid ? new_guid : *guid;
    }
  }

  void change_field(Message& message, Guid guid) {
    constexpr std::array<std::string_view, 5> texts{"GpuAcc", "type", "workload", "UTF-8''Cpu%52ef", "CpuRef"};
    if (below(2) == 0)
      guid_in(message) = guid;
    else if (auto* event = std::get_if<protocol::Event>(&message))
      event->timestamp_ns = below(2) == 0 ? 0 : event->timestamp_ns + 1'000'000;
    else if (auto* label = std::get_if<protocol::Label>(&message))
      label->text = texts.at(below(texts.size()));
    else if (auto* link = std::get_if<protocol::Relationship>(&message))
      link->kind = static_cast<protocol::LinkKind>(below(4));
  }

  std::mt19937 random_;
  std::vector<Part> parts_;
  protocol::Bytes declarations_;
};

/// The reports in the middle of the stream and at its end. A listener turns the fast paths off.
std::string reports_of(protocol::Bytes stream, const mock::Limits& limits, model::EventListener* listener) {
  testing_support::Profile profile({limits, 8, 1000, listener});
  const auto report = [&] {
    return support::json_object(
        [&](support::JsonWriter& json) { report::write_agent_details(json, profile.snapshot()); });
  };
  profile.feed(stream.first(stream.size() / 2));
  const std::string middle = report();
  profile.feed(stream.subspan(stream.size() / 2));
  profile.finish();
  return middle + report();
}

TEST(TimelineFastPath, ChangesNoFigureAndNoFinding) {
#ifdef GATORD_SLOW_BUILD
  constexpr unsigned seeds = 48;  // Under a sanitizer or an emulator.
#else
  constexpr unsigned seeds = 600;
#endif
  const auto recording = [](const std::string& name) {
    const std::string bytes = support::InputFile(GATORD_SOURCE_DIR "/tests/data/" + name).read_rest(1U << 20);
    return Buffer(bytes.begin(), bytes.end());
  };
  const std::array sources{built_timeline(), recording("preloaded-23.08.pipe"), recording("late-enable-20.08.pipe")};
  const std::array<mock::Limits, 4> limits{
      {{}, {.max_entities = 16}, {.max_entities = 80, .max_labels = 24}, {.max_entities = 3}}};
  for (unsigned seed = 0; seed < seeds; ++seed) {
    EditableStream editable(sources.at(seed % sources.size()), seed);
    for (unsigned step = 0; step < seed / 12 % 25; ++step) editable.damage();
    const Buffer stream = editable.bytes();
    model::EventListener nobody;
    const mock::Limits& limit = limits.at(seed % limits.size());
    ASSERT_EQ(reports_of(stream, limit, nullptr), reports_of(stream, limit, &nobody)) << "seed " << seed;
  }
}

}  // namespace
}  // namespace gatord::ingest
