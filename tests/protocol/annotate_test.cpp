#include <gmock/gmock.h>

#include "gatord/protocol/annotate/decoder.hpp"

namespace gatord::protocol::annotate {
namespace {

TEST(Annotations, IntegersHaveTheBytesOfTheDescription) {
  Buffer bytes;
  encode(bytes, CounterValue{63, 0xdeadbeef, no_id, 64});
  EXPECT_EQ(bytes, (Buffer{9, 9, 0, 0, 0, 0x3f, 0xef, 0xfd, 0xb6, 0xf5, 0x7d, 0x7f, 0xc0, 0x00}));
}

TEST(Annotations, ATimeDoesNotDependOnTheOneBefore) {
  std::vector<std::int64_t> times;
  for (int bits = 0; bits < 63; ++bits) {
    const std::int64_t edge = std::int64_t{1} << bits;
    times.insert(times.end(), {edge - 2, edge - 1, edge, edge + 1, edge + 0x0abcdef1, -edge - 1, -edge, -edge + 1});
  }
  Buffer stream;
  encode(stream, Greeting{});
  for (const std::int64_t time : times) encode(stream, Marker{time, {}, "some text"});
  std::vector<std::int64_t> decoded;
  Decoder decoder;
  decoder.feed(stream, [&]<class Message>(const Message& message) {
    if constexpr (std::is_same_v<Message, Marker>) decoded.push_back(message.time);
  });
  EXPECT_EQ(decoded, times);
}

TEST(Annotations, ATimeDoesNotRunIntoTheNextMessage) {
  Buffer stream;
  encode(stream, Greeting{});
  // The second marker's body ends after four bytes of its time, and the next byte is that which the first one had.
  Writer(stream).bytes(Buffer{6, 5, 0, 0, 0, 0x80, 0x80, 0x80, 0x80, 6, 6, 4, 0, 0, 0, 0x80, 0x80, 0x80, 0x80});
  Writer(stream).bytes(Buffer{6, 1, 0, 0, 0, 1});
  Decoder decoder;
  int messages = 0;
  decoder.feed(stream, [&](const auto& /*message*/) { ++messages; });
  EXPECT_EQ(messages, 1);
  ASSERT_TRUE(decoder.fault());
  EXPECT_EQ(decoder.fault()->code, Code::short_body);
}

TEST(Annotations, EveryMessageComesBackUnderAnySplit) {
  const Colour red{0xff, 0, 0, 0x1b};
  Buffer stream;
  encode(stream, Greeting{2, 7, 8});
  const std::size_t greeting_size = stream.size();
  for (const Message& message :
       std::vector<Message>{Text{INT64_MIN, 1, {}, "a"}, Text{INT64_MAX, no_id, red, ""}, ChannelName{1, 2, 3, "c"},
                            GroupName{1, 2, "g"}, Visual{1, "v"}, Marker{-1, {}, "m"}, Marker{1, red, "m"},
                            Counter{.id = 4,
                            .modifier = 9,
                            .cores = 2,
                            .activities = {{"x", red}},
                            .title = "t",
                            .name = "n",
                            .description = "d"},
                            CounterValue{1, 2, 3, -4}, ActivitySwitch{1, 2, 3, 4}, Track{1, 2, no_id, "t"},
                            Job{1, 2, 3, 4, 5, red, {6, {7, 8}}, "j"}, ViewName{1, "v"}, JobStart{1, 2, 3, 4, red, "s"},
                            JobDependencies{1, 2, 3, {no_id, {4}}}, JobStop{1, 2, 3}})
    encode(stream, message);
  for (std::size_t cut = 0; cut <= stream.size(); ++cut) {
    Decoder decoder;
    Buffer again(stream.begin(), stream.begin() + static_cast<std::ptrdiff_t>(greeting_size));
    const auto encode_again = [&](const auto& message) { encode(again, message); };
    decoder.feed(Bytes(stream).first(cut), encode_again);
    EXPECT_EQ(decoder.unfinished().has_value(), cut != again.size()) << cut;
    decoder.feed(Bytes(stream).subspan(cut), encode_again);
    ASSERT_EQ(again, stream) << cut;
    EXPECT_EQ(decoder.greeting()->process, 8U);
  }
}

}  // namespace
}  // namespace gatord::protocol::annotate
