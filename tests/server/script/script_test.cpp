#include <gmock/gmock.h>

#include "server/script/conditions/subjects.hpp"
#include "server/script/parser.hpp"
#include "server/script/runner.hpp"
#include "support/files/input_file.hpp"
#include "tests/helpers/streams.hpp"

namespace gatord::script {
namespace {

using namespace std::chrono_literals;
using protocol::Buffer;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

using Target = std::variant<protocol::Uid, std::string>;

std::vector<Target> list_of(const Targets& targets) {
  std::vector<Target> list;
  targets.for_each([&](protocol::Uid uid) { list.emplace_back(uid); },
                   [&](std::string_view name) { list.emplace_back(std::string(name)); });
  return list;
}

TEST(Script, HasChecksIfItNeedsAnAgentToPass) {
  for (const char* text : {"EXPECT agents == 1", "LIST\nAWAIT captures > 0 WITHIN 1s", "DISCONNECT", "AGENT npu"})
    EXPECT_TRUE(parse_script(text, "f", Syntax::strict).has_checks()) << text;
  for (const char* text : {"", "LIST\nSET 10ms 1\nWAIT 1s", "ALLOW gatord-drops\nWARMUP 2"})
    EXPECT_FALSE(parse_script(text, "f", Syntax::strict).has_checks()) << text;
}

TEST(Parser, NamesTheLineAndTheCause) {
  for (const auto& [line, cause] :
       std::vector<std::pair<std::string, std::string>>{{"LSIT", "did you mean \"LIST\""},
                                                        {"LIST now", "the end of the line"},
                                                        {"SET soon 1", "a duration"},
                                                        {"SET 10ms 65536", "a UID from 0 to 65535"},
                                                        {"SET 2h 1", "at most 71 minutes"},
                                                        {"WAIT -1", "a duration"},
                                                        {"WAIT", "the line ends"},
                                                        {"SEND 0g", "hexadecimal"},
                                                        {"SEND 123", "hexadecimal"},
                                                        {"EXPECT counter \"x total == 1", "quote is not closed"},
                                                        {"EXPECT counter x p99 == 1", "a measure"},
                                                        {"EXPECT inferences = 1", "a comparison"},
                                                        {"EXPECT captures == 5ms", "a number"},
                                                        {"EXPECT captures == nan", "a number"},
                                                        {"AWAIT captures > 1", "within"},
                                                        {"AWAIT captures > 1 WITHIN 5", "with its unit"},
                                                        {"STALL 5", "with its unit"},
                                                        {"ACK AFTER 5", "with its unit"},
                                                        {"ALLOW timeline-los", "did you mean \"timeline-loss\""},
                                                        {"ALLOW expectation", "not gatord-drops"},
                                                        {"AGENT", "the line ends"},
                                                        {"AGENT my app", "the end of the line"},
                                                        {"AWAIT agents == 2 WITHIN 1s", "use EXPECT agents"},
                                                        {"EXPECT agents == captures", "only with a number"},
                                                        {"ACK", "after never"}}) {
    const std::string text = "# first\n\n" + line;
    EXPECT_THAT([&] { parse_script(text, "f"); },
                ThrowsMessage<std::runtime_error>(testing::AllOf(HasSubstr("f:3:"), HasSubstr(cause))))
        << line;
  }
}

TEST(Parser, ReadsOrdinaryFilesLikeCleanOnes) {
  const Script script =
      parse_script("\xef\xbb\xbfset\t10 MS \"a \\\"b\\x1b\" 7 # why\r\n\r\nExpect Layer conv* P99<5ms", "f");
  ASSERT_EQ(script.lines.size(), 2U);
  const auto select = std::get<SelectPeriodic>(script.lines[0].command);
  EXPECT_EQ(select.period_us, 10000U);
  EXPECT_EQ(list_of(select.targets), (std::vector<Target>{"a \"b\x1b", protocol::Uid{7}}));
  EXPECT_EQ(script.lines[1].number, 3U);
  EXPECT_EQ(script.lines[1].condition()->value, 5e6L);
}

TEST(Parser, GatordMocksSyntaxPassesOverWhatItDoesNotKnow) {
  const Script script =
      parse_script("// it's a remark\nlist\nLIST it's ignored\nSET 100 1 2 and so on\nWAIT x\nWAIT 5 \"open", "f",
                   Syntax::gatordmock);
  ASSERT_EQ(script.lines.size(), 3U);
  EXPECT_EQ(std::get<SelectPeriodic>(script.lines[1].command).targets.size(), 2U);
  EXPECT_THAT(script.warnings, ElementsAre(HasSubstr("f:1:"), HasSubstr("f:2:"), HasSubstr("f:5:")));
  EXPECT_FALSE(Plan(script, {}, mock::Protocol::pipe).selects_by_default());
}

TEST(Parser, GatordMocksSyntaxNeverPassesOverACheck) {
  for (const char* line : {"EXPECT inferences = 3", "expect inferences == 3", "AWAIT captures > 0 WITHIN 5", "STALL 5"})
    EXPECT_THROW(parse_script(line, "f", Syntax::gatordmock), std::runtime_error) << line;
  EXPECT_THAT(parse_script("expect some output here", "f", Syntax::gatordmock).lines.outlines(), IsEmpty());
}

TEST(Parser, CountsTheLinesThatItPassesOverAfterTheFirstHundred) {
  std::string text;
  for (int i = 0; i < 103; ++i) text += "remark\n";
  const Script script = parse_script(text, "f", Syntax::gatordmock);
  ASSERT_EQ(script.warnings.size(), 101U);
  EXPECT_EQ(script.warnings.back(), "f: 3 more lines passed over");
}

TEST(Plan, HasWhatTheAgentsOwnSectionsSay) {
  const Script script = parse_script(
      "WARMUP 1\nLIST\nAGENT npu-*\nSET 1ms c*\nACK NEVER\nWARMUP 5\nEXPECT captures > 0\nagent armnn\nALLOW "
      "cut-listing",
      "f");
  const Plan driver(script, {.info = "other", .process_name = "npu-driver"}, mock::Protocol::pipe);
  const Plan application(script, {.info = "ArmNN", .process_name = "app"}, mock::Protocol::pipe);
  const auto facts = [&](const Plan& plan) {
    return std::tuple(
        std::ranges::count_if(script.lines.outlines(), [&](const Outline& line) { return plan.has(line); }),
        plan.selects_by_default(), plan.acknowledgement().delay.has_value(), plan.warmup(), plan.allows("cut-listing"));
  };
  EXPECT_EQ(facts(driver), std::tuple(3, false, false, 5, false));
  EXPECT_EQ(facts(application), std::tuple(1, true, true, 1, true));
  EXPECT_EQ(script.lines[script.lines.size() - 1].condition()->warmup, 5U);
}

TEST(Plan, AnApplicationIsHeldOnlyForASelectionThatItGetsAtOnce) {
  const Script script = parse_script("AGENT driver\nAWAIT captures > 0 WITHIN 1s\nSET 1ms c\nAGENT app\nLIST", "f");
  EXPECT_TRUE(selects_at_start(script, "app"));
  EXPECT_FALSE(selects_at_start(script, "driver"));
  EXPECT_FALSE(selects_at_start(script, "sh"));
}

TEST(Parser, TheManualHasTheTableOfSubjects) {
  EXPECT_THAT(support::read_text(GATORD_SOURCE_DIR "/docs/commands.md"), HasSubstr(subjects_in_markdown()));
}

TEST(Judge, EachKindPassesAndFails) {
  const sim::Scenario scenario = sim::parse_scenario(R"(
    device = [{name = "Npu", cores = 2}]
    counter_set = [{name = "Pmu", count = 3}]
    category = [{name = "Cat", counter = [{name = "Busy", device = "Npu", per_core = true, value = 7, multiplier = 0.1},
                                          {name = "Ramp", waveform = "ramp", max = 99, multiplier = -1}]}]
    network = [{interval = "10ms", inferences = 3, layer = [{name = "conv1", time = "1ms"}, {name = "conv2", time = "2ms"}]}])",
                                                     "test");
  const mock::Agent agent = testing_support::profile_of(synthetic::play(scenario, 100ms));
  const std::vector<std::pair<std::string, std::string>> truths{{"counter Busy total", "42"},
                                                                {"counter Busy core 1 total", "21"},
                                                                {"counter Cat/Busy samples core 0", "30"},
                                                                {"counter busy mean", "0.7"},
                                                                {"counter Ramp min", "-19"},
                                                                {"counter Ramp max", "0"},
                                                                {"counter Ramp last", "-19"},
                                                                {"layer conv* executions", "3"},
                                                                {"layer conv2 total", "6000"},
                                                                {"layer conv1 mean", "1000"},
                                                                {"layer conv1 p50", "1000"},
                                                                {"layer conv1 p95", "1000"},
                                                                {"layer conv1 p99", "1000"},
                                                                {"layer conv1 max", "1000"},
                                                                {"inferences", "3"},
                                                                {"inferences p99", "3000"},
                                                                {"captures", "30"},
                                                                {"jobs", "10"},
                                                                {"warnings", "0"},
                                                                {"device Npu cores", "2"},
                                                                {"set Pmu count", "3"},
                                                                {"category Cat counters", "2"}};
  for (const auto& [subject, value] : truths) {
    std::string verdicts;
    for (const std::string& number : {value, std::to_string(std::stod(value) + 1)}) {
      for (const char* comparison : {" == ", " != ", " < ", " <= ", " > ", " >= "}) {
        verdicts += Judge(agent).judge(parse_condition(std::string(subject).append(comparison).append(number))).passed
                        ? 'y'
                        : 'n';
      }
    }
    EXPECT_EQ(verdicts,
              "ynnyny"
              "nyyynn")
        << subject;
  }
  const Judgement glob = Judge(agent).judge(parse_condition("layer conv* p99 < 1.5ms"));
  EXPECT_FALSE(glob.passed);
  EXPECT_EQ(glob.seen, "2.00 ms (2000000 ns) for \"conv2\"");
  EXPECT_THAT(Judge(agent).judge(parse_condition("counter Bussy total >= 0")).seen, HasSubstr("did you mean \"Busy\""));
  EXPECT_THAT(Judge(agent).judge(parse_condition("counter Busy core 2 total >= 0")).seen, HasSubstr("no core 2"));
}

TEST(Judge, EarlierConditionsChangeNoJudgement) {
  const sim::Scenario scenario = sim::parse_scenario(R"(
    device = [{name = "Npu", cores = 2}]
    category = [{name = "Cat", counter = [{name = "Busy", device = "Npu", per_core = true, waveform = "ramp", max = 99}]}]
    network = [{interval = "10ms", inferences = 3, layer = [{name = "conv", time = "1ms"}, {name = "pool", time = "2ms"}]},
               {interval = "10ms", inferences = 2, layer = [{name = "conv", time = "4ms"}]}])",
                                                     "test");
  const mock::Agent agent = testing_support::profile_of(synthetic::play(scenario, 100ms));
  Judge shared(agent);
  for (const char* text :
       {"layer conv max < 2ms", "layer conv max == 4ms", "layer conv max < layer pool max", "layer conv total > 0",
        "layer conv total > 0 warmup 1", "layer conv network 1 total > 0", "layer conv network 2 total > 0",
        "layer conv share > 0", "layers conv share > 0", "layers conv network 1 share > 0",
        "layers conv share > 0 warmup 2", "layers conv executions > 0", "backend * share > 0", "inferences p1 > 0",
        "inferences p99 > 0", "counter Busy total > 0", "counter Busy core 1 total > 0",
        "counter Busy device Gpu total > 0", "layers * count > 0"}) {
    const Condition condition = parse_condition(text);
    const Judgement alone = Judge(agent).judge(condition);
    EXPECT_EQ(shared.holds(condition), alone.passed) << text;
    EXPECT_EQ(shared.judge(condition).seen, alone.seen) << text;
  }
}

TEST(Judge, NothingPassesForWantOfData) {
  const mock::Agent silent = testing_support::profile_of(synthetic::introduction(1));
  for (const char* text :
       {"counter c0 total == 0", "counter c0 max < 5", "counter c0 samples < 5", "layer * p99 < 1s", "inferences == 0",
        "inferences < 5", "captures <= 5", "jobs mean < 1s", "device * cores >= 0"}) {
    EXPECT_FALSE(Judge(silent).judge(parse_condition(text)).passed) << text;
  }
  EXPECT_TRUE(Judge(silent).judge(parse_condition("counter c0 samples == 0")).passed);
}

class RunnerTest : public testing::Test {
 protected:
  /// What the runner sends at that time: "ack", and the id of each packet.
  std::vector<std::string> at(Duration time) {
    const Actions actions = runner->advance(Time(1h) + time);
    std::vector<std::string> sent;
    if (actions.acknowledge) sent.emplace_back("ack");
    for (const Buffer& write : actions.writes) sent.push_back(std::to_string(write.at(2)));
    if (actions.stall) sent.emplace_back("stall");
    if (actions.disconnect) sent.emplace_back("disconnect");
    return sent;
  }

  void start(std::string_view text) {
    script = parse_script(text, "f");
    runner.emplace(script, profile.model, 1);
  }

  Script script;
  testing_support::Profile profile;
  std::optional<Runner> runner;
};

TEST_F(RunnerTest, SelectsByDefaultBeforeTheFirstLine) {
  start("ENABLE\nACK AFTER 2s\nWAIT 5ms\nSTALL 1s\nDISCONNECT\nLIST");
  EXPECT_THAT(at(0s), IsEmpty());
  EXPECT_EQ(runner->wake_time(), Time(1h) + 2s);
  EXPECT_THAT(at(2s), ElementsAre("ack"));
  profile.feed(synthetic::introduction(2));
  EXPECT_THAT(at(2s), ElementsAre("4", "6"));
  EXPECT_THAT(at(2s + 4ms), IsEmpty());
  EXPECT_THAT(at(2s + 5ms), ElementsAre("stall"));
  EXPECT_THAT(at(4s), ElementsAre("disconnect"));
}

TEST_F(RunnerTest, ALongRunOfCommandsIsSentInParts) {
  std::string text = "SET 0\n";
  for (int i = 0; i < 1024; ++i) text += "LIST\n";
  start(text + "DISCONNECT");
  EXPECT_EQ(at(0s).size(), 1U + 1024);
  EXPECT_EQ(runner->wake_time(), Time(1h));
  EXPECT_THAT(at(0s), ElementsAre("3", "disconnect"));
}

TEST_F(RunnerTest, AnAwaitEndsWithItsConditionOrItsDeadline) {
  start("SET 10ms c*\nAWAIT category Synthetic counters == 2 WITHIN 1s\nLIST\nAWAIT captures > 0 WITHIN 1s\nDISABLE");
  EXPECT_THAT(at(0s), ElementsAre("ack"));
  profile.feed(synthetic::introduction(2));
  EXPECT_THAT(at(1min), ElementsAre("4", "3"));
  EXPECT_THAT(at(1min + 999ms), IsEmpty());
  EXPECT_THAT(at(1min + 1s), ElementsAre("7"));
  mock::Agent agent = profile.snapshot();
  runner->finish(agent);
  EXPECT_THAT(agent.expectations, ElementsAre(testing::Field(&mock::Expectation::passed, true),
                                              testing::Field(&mock::Expectation::seen, "0 captures, after 1.00 s")));
}

}  // namespace
}  // namespace gatord::script
