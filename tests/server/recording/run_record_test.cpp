#include "server/recording/run_record.hpp"

#include <gmock/gmock.h>

#include "server/recording/pruner.hpp"
#include "server/recording/stored.hpp"
#include "tests/helpers/scratch.hpp"

namespace gatord::recording {
namespace {

TEST(RunRecord, EveryFieldIsReadBackWhateverItsText) {
  const std::string text = "[[[\"a.b\"\\\n\x1b\xc3\xa9";
  RunRecord record{"start", "end", text, text, "token", text, 7, {{"a.b", text}}, RunRecord::Ending::stop, UINT64_MAX};
  record.findings = {{protocol::Code::cut_by_server, 5, text, text, text}};
  record.median_inference_ns = 0;
  record.program = {text, 139, 4, {5, true}};
  record.failure = "null";
  record.set_verdict({mock::State::failed, std::vector<mock::Reason>(100, {"code", 2, std::string(5000, '[')})});
  const RunRecord read = parse_record(json_of(record), "r");
  EXPECT_EQ(json_of(read), json_of(record));
  EXPECT_EQ(read.labels.at("a.b"), text);
  EXPECT_EQ(read.verdict.reasons.size(), 20U);
}

TEST(RunRecord, ATimeIsInUtc) {
  EXPECT_EQ(utc_text(std::chrono::system_clock::time_point(std::chrono::milliseconds(86'400'007))),
            "1970-01-02T00:00:00.007Z");
}

TEST(Pruner, CountsBlocksAndTakesARecordWithItsRecording) {
  testing_support::Scratch scratch;
  const auto name = [](int agent) { return "20200101T000000Z-agent" + std::to_string(agent) + "-a-1.pipe"; };
  const auto path = [&](int agent) { return scratch.path() + '/' + name(agent); };
  for (int agent = 1; agent <= 3; ++agent) write_record(scratch.write(name(agent), "x"), {});
  std::filesystem::remove(path(1));
  // Far more than their bytes, and less than a sector for each file.
  const Pruner pruner(scratch.path(), 4 * json_of({}).size());
  EXPECT_THAT(std::vector<std::filesystem::path>(std::filesystem::directory_iterator(scratch.path()), {}),
              testing::UnorderedElementsAre(path(3), record_path(path(3))));
}

}  // namespace
}  // namespace gatord::recording
