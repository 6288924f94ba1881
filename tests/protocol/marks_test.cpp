#include "protocol/preload/marks.hpp"

#include <random>

#include <gtest/gtest.h>

#include "gatord/protocol/framer.hpp"

namespace gatord::preload {
namespace {

std::optional<Mark> decode(protocol::Bytes bytes, protocol::ByteOrder order) {
  protocol::Packet packet;
  protocol::Framer framer(order);
  return framer.next(bytes, packet) ? decode_mark(packet) : std::nullopt;
}

TEST(Marks, SurviveBothByteOrdersAndNoChangedByte) {
  for (const auto order : {protocol::ByteOrder::little, protocol::ByteOrder::big}) {
    const Mark mark{Mark::loading, UINT64_MAX};
    const protocol::Buffer bytes = encode_mark(mark, order);
    EXPECT_EQ(decode(bytes, order), mark);
    for (std::size_t at = protocol::header_size; at < bytes.size() - 4; ++at) {
      protocol::Buffer changed = bytes;
      changed[at] ^= 1;
      EXPECT_EQ(decode(changed, order), std::nullopt) << at;
    }
  }
}

TEST(Labels, AreEscapedAsInRfc8187) {
  EXPECT_FALSE(needs_escaping("conv 100%"));
  EXPECT_EQ(escape_label("\xc3\xa9 1%"), "UTF-8''%C3%A9 1%25");
  for (const char* other : {"plain", "UTF-8''%4", "UTF-8''%", "UTF-8''%zz", "UTF-8''%-1"})
    EXPECT_EQ(unescape_label(other), std::nullopt) << other;
}

TEST(Labels, OfAnyBytesComeBack) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed, cert-msc32-c, cert-msc51-cpp)
  for (int round = 0; round < 200; ++round) {
    std::string label(random() % 100, 0);
    for (char& c : label) c = static_cast<char>(random());
    EXPECT_EQ(unescape_label(escape_label(label)), label);
  }
  EXPECT_LE(escape_label(std::string(9000, '\xff')).size(), longest_label);
}

}  // namespace
}  // namespace gatord::preload
