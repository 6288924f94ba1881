// ArmnnTest against real Arm NN. tests/sdk/test_fixtures.py runs these side by side.

#include <cstdlib>

#include "gatord/mock/gtest.hpp"
#include "tests/example/classifier.hpp"

namespace {

using gatord::mock::ArmnnTest;
using gatord::mock::ServerTest;

struct Member : ArmnnTest {
  Classifier classifier;
};

TEST_F(Member, OutlivesTheTest) {
  classifier.infer(3);
  EXPECT_TRUE(eventually("inferences == 3", std::chrono::minutes(1)));
  EXPECT_EQ(server().snapshot().agents.size(), 1U);
}

struct Child : ArmnnTest {
  Child() : ArmnnTest("EXPECT inferences == 4") {}
};

// NOLINTNEXTLINE(bugprone-command-processor, cert-env33-c): a child behind a shell is the point
int in_shell(const char* command) { return std::system(command); }

TEST_F(Child, ReachesThisTestsServer) { EXPECT_EQ(in_shell("\"$ARMNN_APP\" 4"), 0); }

TEST_F(ServerTest, GivesAChildWhatRunGives) {
  EXPECT_EQ(in_shell("\"$PLAIN_APP\" inferences=2000"), 0);
  EXPECT_TRUE(eventually("counter 'Inferences run' total == 2000", std::chrono::minutes(1)));
}

TEST_F(ArmnnTest, LosesAChildsDataOnPurpose) { EXPECT_EQ(in_shell("\"$PLAIN_APP\" fork=2"), 0); }

struct WrongCount : ArmnnTest {
  WrongCount() : ArmnnTest("EXPECT inferences == 99") {}
  Classifier classifier;
};

TEST_F(WrongCount, FailsOnPurpose) { classifier.infer(1); }

}  // namespace
