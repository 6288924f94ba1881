// The vendor decoders, on synthetic bytes that are written out here.

#include <gmock/gmock.h>

#include "client-sim/formats/npd/file.hpp"
#include "client-sim/formats/ptt/entry.hpp"
#include "client-sim/formats/tidl/log.hpp"
#include "tests/helpers/scratch.hpp"

namespace gatord::sim {
namespace {

using namespace std::string_view_literals;
using testing::ElementsAre;
using testing::HasSubstr;

class VendorTest : public testing::Test {
 protected:
  template <class Read>
  auto read_with(Read read, std::string_view content) {
    support::InputFile file(scratch.write("trace", content));
    return read({file, log});
  }

  testing_support::Scratch scratch;
  TraceLog log;
};

TEST_F(VendorTest, NpdGivesItsWholeRecordsAndTheOffsetOfACutOne) {
  std::string bytes(384 + 128 + 50, '\0');
  const auto put = [&](std::size_t offset, std::string_view part) { bytes.replace(offset, part.size(), part); };
  put(0, "VNPD\2\0\0\0\0\0\0\0\1\0\0\0\2"sv);  // Version 2, one network, two cores.
  put(256, "net");
  put(320, "\x80\1\0\0\0\1\0\0\2\0\0\0\x80\0\0\0\2"sv);  // At 384, two records of 128 bytes.
  put(384, "\7\0\0\0\0\0\0\0\1"sv);                      // Node 7, core 1.
  put(384 + 24, "\x39\x30");
  const npd::File file = read_with(npd::read, bytes);
  ASSERT_EQ(file.networks.at(0).records.size(), 1U);
  const npd::Record& record = file.networks[0].records[0];
  EXPECT_EQ(std::tuple(file.networks[0].name, record.node(), record.core()), std::tuple("net", 7U, 1U));
  EXPECT_EQ(record[npd::field("NN_TOTAL_BUSY_CYCLE")], 12345U);
  EXPECT_FALSE(record.has(npd::field("NN_IDLE_CYCLE")));
  EXPECT_THAT(log.messages(), ElementsAre(HasSubstr("at offset 512")));
}

TEST_F(VendorTest, TidlPassesOverABadLine) {
  const auto frames = read_with(tidl::read,
                                "3,EO1:PFSA:Start,1000,1,1\r\n3,EO1:PFSA:End,1010\r\nnonsense\r\n"
                                "3,EO1:PFW:Start,1900\r\n3,EO1:PFW:End,2000\r\n");
  ASSERT_EQ(frames.size(), 1U);
  EXPECT_EQ(std::tuple(frames[0].number, frames[0].span(tidl::eo1).length(), frames[0].device_names()),
            std::tuple(3U, 1000, "EVE2"));
  EXPECT_THAT(log.messages(), ElementsAre(HasSubstr("line 3 is passed over")));
}

TEST_F(VendorTest, TidlSaysWhatItExpectedOfUtf16) {
  EXPECT_THAT(
      [&] {
        read_with(tidl::read,
                  "\xff\xfe"
                  "3\0,\0E\0O\0"
                  "1\0\n\0"sv);
      },
      testing::ThrowsMessage<std::runtime_error>(HasSubstr("UTF-8")));
}

TEST(Ptt, AWriteCarriesItsPayloadAndAReadNone) {
  // 4DW entries: format 31:30, type 29:25, length 20:11, time 10:0; then the requester in the high half.
  const auto entry_of = [](std::string_view bytes) { return ptt::Entry(protocol::as_bytes(bytes).data(), false); };
  const ptt::Entry write = entry_of(
      "\x05\x10\0\x80"
      "\0\0\x01\x51"
      "\0\0\0\0\0\0\0\0"sv);
  EXPECT_EQ(std::tuple(write.kind(), write.payload_bytes(), write.time()), std::tuple(ptt::mwr, 8U, 5U));
  EXPECT_EQ(ptt::pci_id(write.requester()), "51:00.1");
  const ptt::Entry read = entry_of(
      "\x01\0\0\0"
      "\0\0\0\0\0\0\0\0\0\0\0\0"sv);
  EXPECT_EQ(std::tuple(read.kind(), read.length_dwords(), read.payload_bytes()), std::tuple(ptt::mrd, 1024U, 0U));
}

}  // namespace
}  // namespace gatord::sim
