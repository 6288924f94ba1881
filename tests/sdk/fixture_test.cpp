// ArmnnTest against real Arm NN. tests/sdk/test_fixtures.py runs these side by side.

#include <cstdlib>

#include "gatord/mock/gtest.hpp"
#include "tests/example/classifier.hpp"

namespace {

using gatord::mock::ArmnnTest;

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

// NOLINTNEXTLINE(cert-env33-c)
// NOLINTNEXTLINE(bugprone-command-processor): a child behind a shell is the point
TEST_F(Child, ReachesThisTestsServer) { EXPECT_EQ(std::system("\"$ARMNN_APP\" 4"), 0); }

struct WrongCount : ArmnnTest {
  WrongCount() : ArmnnTest("EXPECT inferences == 99") {}
  Classifier classifier;
};

TEST_F(WrongCount, FailsOnPurpose) { classifier.infer(1); }

}  // namespace
