// Every packet against bytes that were written out by hand from the protocol's description.

#include <fstream>
#include <sstream>

#include <gmock/gmock.h>

#include "gatord/protocol/capture.hpp"
#include "gatord/protocol/directory_index.hpp"
#include "gatord/protocol/framer.hpp"
#include "gatord/protocol/selection.hpp"
#include "gatord/protocol/stream_decoder.hpp"

namespace gatord::protocol {
namespace {

using testing::ElementsAre;

Buffer from_hex(std::string text) {
  std::erase(text, ' ');
  Buffer bytes;
  for (std::size_t i = 0; i < text.size(); i += 2)
    bytes.push_back(static_cast<std::uint8_t>(std::stoi(text.substr(i, 2), nullptr, 16)));
  return bytes;
}

Packet frame(Bytes bytes, ByteOrder order = ByteOrder::little) {
  Packet packet;
  EXPECT_TRUE(Framer(order).next(bytes, packet));
  EXPECT_TRUE(bytes.empty());
  return packet;
}

template <class... Arguments>
Buffer encoded(ByteOrder order, const Arguments&... arguments) {
  Buffer bytes;
  Writer out(bytes, order);
  encode(out, arguments...);
  return bytes;
}

TEST(Header, SplitsIntoFamilyIdClassAndType) {
  const Header header{0x0c090000};
  EXPECT_EQ(std::tuple(header.family(), header.id(), header.packet_class(), header.type()), std::tuple(3U, 9U, 1U, 1U));
  EXPECT_EQ(header.kind(), PacketKind::capture_after_job);
  EXPECT_EQ(Header{0x04010007}.stream_id(), 7U);
}

TEST(EmptyPackets, InBothOrders) {
  Buffer bytes;
  Writer little(bytes);
  write_empty_packet(little, PacketKind::acknowledgement);
  write_empty_packet(little, PacketKind::directory_request);
  Writer big(bytes, ByteOrder::big);
  write_empty_packet(big, PacketKind::activate_timeline);
  write_empty_packet(big, PacketKind::deactivate_timeline);
  EXPECT_EQ(bytes, from_hex("00000100 00000000  00000300 00000000  00060000 00000000  00070000 00000000"));
}

TEST(Metadata, BigEndian) {
  const Buffer bytes = from_hex(
      "00000000 0000003b  45495434 00400000 00001000 0000002a 00000028 0000002a 0000002b 0000002d 0000002f 00000000"
      "6900 00 7300 7000  00010000 0c000000 00401002");
  const Metadata expected{.pid = 42,
                          .info = "i",
                          .software_version = "s",
                          .process_name = "p",
                          .packet_versions = {{{0x0c000000}, {0x00401002}}}};
  EXPECT_EQ(decode_metadata(frame(bytes, ByteOrder::big)).value, expected);
  EXPECT_EQ(encoded(ByteOrder::big, expected), bytes);
  EXPECT_EQ(expected.packet_versions[0].version.text(), "1.1.2");
}

TEST(Selections, BothKindsAndTheEmptyBody) {
  const Buffer periodic = from_hex("00000400 08000000 10270000 0100 0302");
  EXPECT_EQ(decode_periodic_selection(frame(periodic)).value, (PeriodicSelection{10000, {1, 0x203}}));
  EXPECT_EQ(encoded(ByteOrder::little, PeriodicSelection{10000, {1, 0x203}}), periodic);
  const Buffer job = from_hex("00050000 0000000a 0000000100000002 0007");
  EXPECT_EQ(decode_job_selection(frame(job, ByteOrder::big)).value, (JobSelection{0x100000002, {7}}));
  EXPECT_EQ(encoded(ByteOrder::big, JobSelection{0x100000002, {7}}), job);
  EXPECT_EQ(decode_periodic_selection(frame(from_hex("00000400 00000000"))).value, PeriodicSelection{});
}

TEST(Captures, PeriodicAndPerJob) {
  const Buffer periodic = from_hex("0000000c 0e000000 0807060504030201 0500 ffffffff");
  const CaptureView view = decode_capture(frame(periodic)).value.value_or(CaptureView{});
  ASSERT_EQ(view.size(), 1U);
  EXPECT_EQ(view.timestamp_ns, 0x0102030405060708U);
  EXPECT_EQ(view[0], (Sample{5, UINT32_MAX}));

  const Buffer job = from_hex("0c080000 00000016 0000000000000009 000000000000002a 0005 00000100");
  Buffer ours;
  Writer out(ours, ByteOrder::big);
  encode_job_capture(out, 9, {JobPhase::before, 42}, std::vector<Sample>{{5, 256}});
  EXPECT_EQ(ours, job);
  EXPECT_EQ(decode_capture(frame(job, ByteOrder::big)).value.value_or(CaptureView{}).job,
            (JobMark{JobPhase::before, 42}));
}

Buffer small_directory() {
  return from_hex(
      "00000200 8c000000  00000100 18000000 00000100 1c000000 00000100 20000000  0c000000 18000000 24000000"
      "02000100 08000000 02000000 44000000"                    // device 1, 2 cores, "D"
      "03000200 08000000 02000000 53000000"                    // set 2, count 3, "S"
      "00000100 0c000000 10000000 0c000000 02000000 43000000"  // category "C"
      "04000500 02000100 01000100 000000000000e03f 20000000 28000000 00000000 02000000 6e000000 01000000 00000000");
}

TEST(Directory, EveryRecord) {
  const Directory expected{{{1, "D", 2}},
                           {{2, "S", 3}},
                           {{"C", {{4, 5, "n", "", "", CounterClass::absolute, Interpolation::step, 0.5, 1, 2}}}}};
  EXPECT_EQ(decode_directory(frame(small_directory())).value, expected);
  EXPECT_EQ(encoded(ByteOrder::little, expected), small_directory());
}

TEST(Directory, EveryCutIsRefusedAtAPlaceInThePacket) {
  const Buffer bytes = small_directory();
  Packet packet = frame(bytes);
  // The last three bytes are padding, which is excused.
  for (packet.body = packet.body.first(packet.body.size() - 3); !packet.body.empty();) {
    packet.body = packet.body.first(packet.body.size() - 1);
    const auto decoded = decode_directory(packet);
    EXPECT_FALSE(decoded.value) << packet.body.size();
    ASSERT_EQ(decoded.problems.size(), 1U);
    EXPECT_LE(decoded.problems[0].offset, header_size + packet.body.size());
  }
}

TEST(DirectoryIndex, AdmitsAsManyCountersAsASetAllows) {
  const auto in_set = [](Uid first, Uid last) { return Counter{.uid = first, .max_uid = last, .counter_set_uid = 9}; };
  const DirectoryIndex index(std::make_shared<Directory>(
      Directory{{}, {{9, "S", 2}}, {{"C", {in_set(5, 5), in_set(0, 2), in_set(4, 4), {7, 7}}}}}));
  EXPECT_THAT(index.all_uids(), ElementsAre(0, 1, 2, 4, 5, 7));
  EXPECT_THAT(index.admit({7, 5, 4, 3, 2, 1, 1}).uids, ElementsAre(1, 2, 4, 7));
  EXPECT_EQ(index.admit({5, 2}).full_set, nullptr);
}

TEST(Timeline, WidthsAndIdsComeFromTheDeclarations) {
  Declarations declarations = standard_declarations();
  declarations.pointer_size = 4;
  declarations.thread_id_size = 8;
  declarations.messages[1].id = 17;
  declarations.messages.push_back({9, "vendor", "vendor", "sIF", "a,b,c"});
  const Buffer bytes = from_hex(
      "04010000 0000005c  00000011 00000005  00000009 00000002 78000000 00000001 0000000000000000"
      "00000004 0000000000000064 0000000000000003 00000006  00000003 00000001 00000007 00000005 00000006 00000008"
      "00000002 00000008 00000009");
  std::vector<Message> messages;
  const auto problem = MessageReader(declarations).read(frame(bytes, ByteOrder::big), [&]<class T>(const T& message) {
    if constexpr (!std::is_same_v<T, ForeignMessage>) messages.emplace_back(message);
  });
  EXPECT_FALSE(problem);
  EXPECT_EQ(messages, (std::vector<Message>{Entity{5}, Event{100, 3, 6}, Relationship{LinkKind::execution, 7, 5, 6, 8},
                                            EventClass{8, 9}}));
}

TEST(Timeline, ArmnnsShortDeclarationsHaveTheirKnownLengths) {
  for (const auto& [dialect, length] : {std::pair(Dialect::current, 443U), std::pair(Dialect::v20_02, 419U)}) {
    const Buffer bytes = encoded(ByteOrder::little, standard_declarations(dialect), true);
    EXPECT_EQ(frame(bytes).body.size(), length);
    EXPECT_EQ(decode_declarations(frame(bytes)).value, standard_declarations(dialect));
  }
}

TEST(Framer, ASequenceNumberLiesBetweenHeaderAndBody) {
  const Buffer bytes = from_hex("00000104 02000001 2a000000 aabb");
  Framer framer(ByteOrder::little);
  Bytes input = bytes;
  Packet packet;
  ASSERT_TRUE(framer.next(input, packet));
  EXPECT_THAT(Buffer(packet.body.begin(), packet.body.end()), ElementsAre(0xaa, 0xbb));
  EXPECT_EQ(framer.offset(), 14U);
}

TEST(Framer, KeepsNothingOfAnOversizedPacket) {
  const Buffer bytes = from_hex("0000000c ffffffff 0102030405");
  Framer framer(ByteOrder::little);
  Bytes input = bytes;
  Packet packet;
  EXPECT_FALSE(framer.next(input, packet));
  EXPECT_EQ(framer.failure().value_or(Problem{}).code, Code::oversized_packet);
  EXPECT_EQ(framer.pending().size(), header_size);
}

TEST(Release, IsKnownByItsNumberOrItsAbi) {
  EXPECT_EQ(release_of("Armnn 20.02"), "20.02");
  EXPECT_EQ(release_of("Armnn 21.0"), "20.05");
  EXPECT_EQ(release_of("Armnn 24.0"), "21.02");
  EXPECT_EQ(release_of("Armnn 34.0"), "24.11");
  EXPECT_EQ(release_of("Armnn 35.0"), "25.02");
  EXPECT_EQ(release_of("Armnn 36.1"), "25.11 or later");
  EXPECT_EQ(release_of("Armnn 30.0"), "after 21.08 (ABI 30.0)");
  EXPECT_EQ(release_of("MySdk 22.0"), "");
}

TEST(Findings, TheManualListsExactlyTheTable) {
  std::ifstream manual(GATORD_SOURCE_DIR "/docs/findings.md");
  std::vector<std::string> listed;
  for (std::string line; std::getline(manual, line);) {
    if (line.starts_with("| `")) listed.push_back(line);
  }
  std::vector<std::string> rows;
  for (const CodeInfo& info : all_codes()) {
    std::ostringstream row;
    row << "| `" << info.name << "` | " << name_of(info.severity) << " | " << info.summary << " | " << info.advice
        << " |";
    rows.push_back(row.str());
  }
  EXPECT_THAT(listed, testing::ContainerEq(rows));
}

}  // namespace
}  // namespace gatord::protocol
