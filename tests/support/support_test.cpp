#include <algorithm>
#include <csignal>
#include <thread>

#include <gmock/gmock.h>

#include "support/terminal/signals.hpp"
#include "support/terminal/table.hpp"
#include "support/text/json_writer.hpp"
#include "support/text/text.hpp"

namespace gatord::support {
namespace {

using namespace std::chrono_literals;

TEST(Text, ControlsAndInvalidBytesAreSpelledOut) {
  EXPECT_EQ(printable("a\n\x1b[2J\xc2\x9b\xe2\x80\xae\xff\xc0\x80\xed\xa0\x80 \xc3\xa9\xe2\x82"),
            "a\\n\\x1b[2J\\u009b\\u202e\\xff\\xc0\\x80\\xed\\xa0\\x80 \xc3\xa9\\xe2\\x82");
  EXPECT_EQ(markup_text("<a b=\"&\">\x01"), "&lt;a b=&quot;&amp;&quot;&gt;\\x01");
  EXPECT_EQ(json_object([](JsonWriter& json) { json.field("k", "\"\\</\n\x7f\xff"); }),
            R"({"k": "\"\\\u003c/\n\u007f\\xff"})"
            "\n");
}

TEST(Text, WidthsAreThoseOfATerminal) {
  EXPECT_EQ(display_width("e\u0301"), 1U);
  EXPECT_EQ(display_width("\u6f22\u5b57"), 4U);
  EXPECT_EQ(display_width("\u231a\u0e01\u0e34"), 3U);  // A wide symbol, and a Thai letter with its vowel sign.
  EXPECT_EQ(display_width("\U0001f700"), 1U);
}

TEST(Units, DurationsHaveUnits) {
  EXPECT_EQ(parse_duration("1.5 ms", {}), 1500us);
  EXPECT_EQ(parse_duration("2MIN", {}), 2min);
  EXPECT_EQ(parse_duration("7", 1us), 7us);
  for (const char* bad : {"7", "", "ms", "-1s", "1e99s", "1 parsec", "1,5s"})
    EXPECT_EQ(parse_duration(bad, {}), std::nullopt) << bad;
}

TEST(Table, FitsEveryWidthAndLosesNothing) {
  Table table({{"Name"}, {"Total", Table::number}, {"Units"}, {"Mean", Table::number}, {"Remark", Table::remark}});
  table.add(
      {std::string(70, '@'), "123456789", "\xe6\xbc\xa2\xe5\xad\x97", "5.5", "some words @@@ that go on for a while"});
  for (std::size_t width = 24; width < 200; ++width) {
    const std::string text = table.render({.width = width});
    for (const std::string_view line : split(text, '\n')) EXPECT_LE(display_width(line), width) << text;
    EXPECT_GE(std::ranges::count(text, '@'), 73) << text;
    EXPECT_THAT(text, testing::HasSubstr("123456789"));
  }
}

TEST(Signals, ARepeatIsDroppedAndAnotherSignalIsNot) {
  std::thread([] {
    Signals signals({SIGUSR1, SIGUSR2});
    std::raise(SIGUSR1);
    std::raise(SIGUSR2);
    Signals::drop_repeat(SIGUSR1);
    EXPECT_EQ(signals.wait(Duration::zero()).number, SIGUSR2);
    EXPECT_EQ(signals.wait(Duration::zero()).number, 0);
  }).join();
}

TEST(Units, ASizeNeedsItsUnit) {
  EXPECT_EQ(parse_size("1.5MiB"), 1'572'864);
  EXPECT_EQ(parse_size("2mb"), 2'000'000);
  for (const char* wrong : {"200", "MiB", "-1KiB", "1ms"}) EXPECT_EQ(parse_size(wrong), std::nullopt) << wrong;
}

}  // namespace
}  // namespace gatord::support
