#include "classifier.hpp"

#include <gatord/mock/gtest.hpp>

using gatord::mock::ArmnnTest;
using gatord::mock::Satisfies;

TEST_F(ArmnnTest, ReportsEveryInference) {
  Classifier classifier;  // Arm NN connects to the fixture's server.
  classifier.infer(10);
  EXPECT_TRUE(eventually("counter 'Inferences run' total == 10"));
  EXPECT_TRUE(eventually("layer softmax executions == 10"));
  EXPECT_THAT(server().snapshot(), Satisfies("inferences p99 < 5s"));
}
