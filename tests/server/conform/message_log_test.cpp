#include "server/conform/message_log.hpp"

#include <gmock/gmock.h>

namespace gatord::conform {
namespace {

using protocol::PacketKind;

Message timeline_message(std::uint64_t number, bool has_events) {
  return {.number = number, .kind = PacketKind::timeline_messages, .has_events = has_events};
}

Message capture_message(std::uint64_t timestamp_ns, Uids uids) {
  return {.number = timestamp_ns,
          .uid_list = std::make_shared<const Uids>(std::move(uids)),
          .length = 14,
          .kind = PacketKind::periodic_capture};
}

std::vector<std::uint64_t> numbers_in(const MessageLog& log) {
  std::vector<std::uint64_t> numbers(log.size());
  for (std::size_t i = 0; i < log.size(); ++i) numbers[i] = log[i].number;
  return numbers;
}

TEST(MessageLog, KeepsTheFirstTimelineMessagesOfEachReadAndAfterEachOtherPacket) {
  MessageLog log;
  log.add(timeline_message(1, false));
  log.add(timeline_message(2, false));
  log.add(timeline_message(3, true));
  log.add(timeline_message(4, false));
  log.add(timeline_message(5, true));
  log.begin_read();
  log.add(timeline_message(6, true));
  log.add(capture_message(7, {0}));
  log.add(capture_message(8, {0}));
  log.add(timeline_message(9, true));
  EXPECT_EQ(numbers_in(log), (std::vector<std::uint64_t>{1, 3, 6, 7, 8, 9}));
}

TEST(MessageLog, OnlyDifferentListsOfUidsFillIt) {
  // Each list takes 1 MiB.
  const auto list = [](protocol::Uid uid) { return Uids(1U << 19, uid); };
  MessageLog log;
  for (int i = 0; i < 60; ++i) log.add(capture_message(0, list(0)));
  for (protocol::Uid uid = 1; uid < 47; ++uid) log.add(capture_message(0, list(uid)));
  EXPECT_FALSE(log.is_full());
  log.add(capture_message(0, list(47)));
  EXPECT_TRUE(log.is_full());
  EXPECT_EQ(log.size(), 107U);
  EXPECT_EQ(log[106].uids().back(), 47);
  log.clear();
  EXPECT_FALSE(log.is_full());
}

TEST(Transcript, FoldsALongRunOfDataAndShowsItsLastPacket) {
  Transcript transcript;
  transcript.restart({});
  for (std::uint64_t i = 1; i <= 10; ++i) {
    Message message = capture_message(i, {4});
    message.time += std::chrono::milliseconds(100 * i);
    transcript.add(message);
  }
  EXPECT_EQ(transcript.lines(), (std::vector<std::string>{" 0.100 s  agent:  periodic capture, timestamp 1, UID 4",
                                                          " 0.200 s  agent:  periodic capture, timestamp 2, UID 4",
                                                          " 0.300 s  agent:  periodic capture, timestamp 3, UID 4",
                                                          "          agent:  6 more packets of data",
                                                          " 1.000 s  agent:  periodic capture, timestamp 10, UID 4"}));
}

}  // namespace
}  // namespace gatord::conform
