#include <gmock/gmock.h>

#include "server/report/export/clock_aligner.hpp"
#include "server/report/export/exporter.hpp"

namespace gatord::report {
namespace {

TEST(Csv, ASampleIsScaledAndNamesStayText) {
  std::string text;
  const auto exporter = make_sample_csv_exporter([&](std::string_view part) { text += part; });
  const protocol::DirectoryIndex directory(std::make_shared<const protocol::Directory>(protocol::Directory{
      .categories = {{"Npu", {{.uid = 4, .max_uid = 5, .name = " =a,\"b\"", .units = "W", .multiplier = 0.5}}}}}));
  const std::vector<protocol::Sample> samples{{5, 3}};
  exporter->begin_agent({2});
  const model::CounterDescriptions descriptions(directory.directory());
  exporter->on_directory(descriptions);
  exporter->on_capture({70, protocol::JobMark{protocol::JobPhase::after, 9}, samples});
  EXPECT_EQ(text,
            "agent,timestamp_ns,uid,category,name,core,raw,value,units,job,phase\r\n"
            "2,70,5,Npu,\"' =a,\"\"b\"\"\",1,3,1.5,W,9,after\r\n");
}

TEST(Csv, ASpanHasItsDuration) {
  std::string text;
  const auto exporter = make_span_csv_exporter([&](std::string_view part) { text += part; });
  exporter->begin_agent({1});
  exporter->on_span({model::Span::Kind::layer, "two\nlines\x1b", "Cpu", 3, 8, 100, 170});
  EXPECT_THAT(text, testing::EndsWith("\r\n1,layer,3,\"two\nlines\\x1b\",Cpu,8,100,170,70,,,,,\r\n"));
}

TEST(ClockAligner, MovesOnlyAFarClockAndKeepsItsDurations) {
  constexpr std::uint64_t second = 1'000'000'000;
  constexpr std::uint64_t wall = 1'700'000'000 * second;
  ClockAligner clocks;
  ClockAligner::Source boot;
  ClockAligner::Source near;
  ClockAligner::Source far;
  EXPECT_EQ(clocks.place(boot, 50 * second), 50 * second);
  EXPECT_EQ(clocks.place(near, 59 * second), 59 * second);
  EXPECT_EQ(clocks.moved_clocks(), 0U);
  EXPECT_EQ(clocks.place(far, wall), 59 * second);
  EXPECT_EQ(clocks.place(far, wall + 70), 59 * second + 70);
  EXPECT_EQ(clocks.place(boot, 600 * second), 600 * second);
  EXPECT_EQ(clocks.moved_clocks(), 1U);
}

}  // namespace
}  // namespace gatord::report
