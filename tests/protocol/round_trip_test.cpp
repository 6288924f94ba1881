// Seeded property tests: random values survive encoding, any split of the stream, and decoding.

#include <random>
#include <utility>

#include <gtest/gtest.h>

#include "gatord/protocol/capture.hpp"
#include "gatord/protocol/framer.hpp"
#include "gatord/protocol/selection.hpp"
#include "gatord/protocol/stream_decoder.hpp"

namespace gatord::protocol {
namespace {

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : random_(seed) {}

  template <class Integer = std::uint64_t>
  Integer any() {
    return static_cast<Integer>(random_());
  }
  std::uint16_t below(std::size_t limit) { return static_cast<std::uint16_t>(random_() % limit); }

  std::string name(std::size_t unique) {
    return std::string(below(9), static_cast<char>('a' + below(26))) + std::to_string(unique);
  }

  Directory directory() {
    Directory made;
    for (Uid uid = 1; uid < below(5); ++uid) made.devices.push_back({uid, name(uid), below(9)});
    for (Uid uid = 1; uid < below(5); ++uid) made.counter_sets.push_back({uid, name(uid), below(9)});
    Uid next = below(60000);
    for (std::size_t categories = below(4); categories > 0; --categories) {
      made.categories.push_back({name(categories), {}});
      for (std::size_t counters = below(5); counters > 0; --counters) {
        const Uid first = std::exchange(next, static_cast<Uid>(next + 1 + below(4)));
        made.categories.back().counters.push_back(
            {first, static_cast<Uid>(next - 1), name(first), name(0), below(2) == 0 ? "" : name(0),
             static_cast<CounterClass>(below(2)), static_cast<Interpolation>(below(2)), (1 + below(999)) / -7.0,
             below(made.devices.size() + 1), below(made.counter_sets.size() + 1)});
      }
    }
    return made;
  }

 private:
  std::mt19937_64 random_;
};

struct OwnedPacket {
  Packet view;
  Buffer body;

  [[nodiscard]] Packet get() const { return {view.header, view.order, view.sequenced, view.offset, body}; }
};

std::vector<OwnedPacket> frame_in_pieces(Bytes stream, Dice& dice, std::size_t largest_piece) {
  Framer framer;
  std::vector<OwnedPacket> packets;
  while (!stream.empty()) {
    Bytes piece = stream.first(std::min<std::size_t>(stream.size(), 1U + dice.below(largest_piece)));
    stream = stream.subspan(piece.size());
    for (Packet packet; framer.next(piece, packet);)
      packets.push_back({packet, {packet.body.begin(), packet.body.end()}});
  }
  EXPECT_FALSE(framer.failure() || framer.unfinished());
  return packets;
}

void check_round_trip(std::uint64_t seed) {
  Dice dice(seed);
  const auto order = static_cast<ByteOrder>(dice.below(2));
  const auto dialect = static_cast<Dialect>(dice.below(5));
  const Metadata metadata{
      {},           dice.any<std::uint32_t>(), dice.any<std::uint32_t>(), dice.name(1), "", dice.name(2),
      dice.name(3), standard_versions(dialect)};
  const Directory directory = dice.directory();
  const PeriodicSelection periodic{dice.any<std::uint32_t>(), {dice.any<Uid>(), dice.any<Uid>()}};
  const JobSelection job{dice.any(), {dice.any<Uid>()}};
  const std::vector<Sample> samples{{dice.any<Uid>(), dice.any<std::uint32_t>()},
                                    {dice.any<Uid>(), dice.any<std::uint32_t>()}};
  const std::string text = dice.name(4);
  const std::vector<Message> messages{
      Label{dice.any(), text}, Entity{dice.any()}, EventClass{dice.any(), dice.any()},
      Relationship{static_cast<LinkKind>(dice.below(4)), dice.any(), dice.any(), dice.any(), dice.any()},
      Event{dice.any(), dice.any<std::uint32_t>(), dice.any()}};
  Buffer stream;
  Writer out(stream, order);
  encode(out, metadata, dialect);
  encode(out, directory, dialect);
  encode(out, periodic);
  encode(out, job);
  encode_capture(out, seed, samples, dialect);
  encode(out, standard_declarations(), dice.below(2) == 0);
  write_packet(out, PacketKind::timeline_messages, [&] {
    for (const Message& message : messages) encode(out, message);
  });

  const std::vector<OwnedPacket> packets = frame_in_pieces(stream, dice, seed % 3 == 0 ? 1 : 300);
  ASSERT_EQ(packets.size(), 7U);
  StreamDecoder decoder;
  EXPECT_EQ(decoder.metadata(packets[0].get()).value, metadata);
  EXPECT_EQ(decoder.directory(packets[1].get()).value, directory);
  EXPECT_EQ(decode_periodic_selection(packets[2].get()).value, periodic);
  EXPECT_EQ(decode_job_selection(packets[3].get()).value, job);
  const CaptureView capture = decode_capture(packets[4].get()).value.value_or(CaptureView{});
  ASSERT_EQ(capture.size(), 2U);
  EXPECT_EQ(std::tuple(capture.timestamp_ns, capture[0], capture[1]), std::tuple(seed, samples[0], samples[1]));
  EXPECT_TRUE(decoder.declarations(packets[5].get()).empty());
  std::vector<Message> decoded;
  decoder.messages(packets[6].get(), [&]<class T>(const T& message) {
    if constexpr (!std::is_same_v<T, ForeignMessage>) decoded.emplace_back(message);
  });
  EXPECT_EQ(decoded, messages);
}

TEST(RoundTrip, EveryPacketInEveryOrderDialectAndSplit) {
  for (std::uint64_t seed = 0; seed < 500 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    check_round_trip(seed);
  }
}

}  // namespace
}  // namespace gatord::protocol
