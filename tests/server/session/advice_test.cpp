#include "server/session/advice.hpp"

#include <csignal>

#include <gmock/gmock.h>

#include "gatord/mock/mock_server.hpp"
#include "server/script/parser.hpp"

namespace gatord::session {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Advising : public testing::Test {
 protected:
  /// Adds an Arm NN that the preload library did not reach, and that has sent a capture.
  mock::Agent& add_armnn() {
    const auto agent = std::make_shared<mock::Agent>();
    agent->release = "20.08";
    agent->has_directory = true;
    agent->capture_count = 1;
    snapshot.agents.push_back(agent);
    return *agent;
  }

  [[nodiscard]] std::vector<std::string> advice(std::string_view commands = "") const {
    return advise({snapshot, script::parse_script(commands, "f"), program, {}, addresses});
  }

  mock::Snapshot snapshot;
  ProgramEnd program;
  std::vector<std::string> addresses{"127.0.0.1:1"};
};

TEST_F(Advising, WithoutAnAgentItNamesTheNearestCause) {
  EXPECT_THAT(advice(), ElementsAre(HasSubstr("which --listen left out")));
  addresses.emplace_back(mock::armnn_address);
  EXPECT_THAT(advice(), ElementsAre(HasSubstr("m_EnableProfiling")));
  program.has_failed_by_itself = true;
  EXPECT_THAT(advice(), ElementsAre(HasSubstr("failed before any agent")));
  snapshot.rejected = 1;
  EXPECT_THAT(advice(), ElementsAre(HasSubstr("did not complete the handshake")));
}

TEST_F(Advising, ATakenSocketIsNamedOnlyIfAnAgentIsMissing) {
  add_armnn();
  program.taken_addresses = {mock::armnn_address};
  EXPECT_THAT(advice(), IsEmpty());
  snapshot.verdict.reasons.emplace_back().code = mock::Reason::missing_agent;
  EXPECT_THAT(advice(), ElementsAre(HasSubstr("Use --isolate")));
}

TEST_F(Advising, AFaultOfArmnnIsNamedOnlyForArmnn) {
  mock::Agent& agent = add_armnn();
  agent.capture_count = 0;
  EXPECT_THAT(advice(), ElementsAre(HasSubstr("before its counter selection")));
  program.status = 128 + SIGABRT;
  EXPECT_THAT(advice(), ElementsAre(HasSubstr("BufferExhaustion")));
  agent.release.clear();
  EXPECT_THAT(advice(), IsEmpty());
}

TEST_F(Advising, AFaultThatTheCommandFileCausedIsTracedToIt) {
  add_armnn();
  EXPECT_THAT(advice("ACK NEVER"), ElementsAre(HasSubstr("ACK NEVER")));
  EXPECT_THAT(advice("ACK AFTER 4s"), ElementsAre(HasSubstr("longer than the 3 s")));
  EXPECT_THAT(advice("LIST\nDISCONNECT"), IsEmpty());
  program.has_failed_by_itself = true;
  EXPECT_THAT(advice("LIST\nDISCONNECT"), ElementsAre(HasSubstr("Line 2")));
}

}  // namespace
}  // namespace gatord::session
