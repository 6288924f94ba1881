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

// The command file is judged after the member has gone.
struct LoadedClassifier : ArmnnTest {
  LoadedClassifier() : ArmnnTest("EXPECT gatord accepts\nEXPECT networks == 1") {}
  Classifier classifier;
};

TEST_F(LoadedClassifier, RunsOnTheReferenceBackend) {
  classifier.infer(3);
  EXPECT_TRUE(eventually("backend CpuRef executions == 9"));
}

TEST_F(LoadedClassifier, FinishesWhatItBegins) {
  classifier.infer(20);
  EXPECT_TRUE(eventually("inferences == 20"));
  EXPECT_TRUE(eventually("unfinished == 0"));
}

TEST_F(LoadedClassifier, FailsOnPurpose) {
  classifier.infer(1);
  EXPECT_THAT(server().snapshot(), Satisfies("backend CpuRef layers == 0"));
}
