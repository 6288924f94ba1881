#include <gmock/gmock.h>

#include "server/report/text/text.hpp"

namespace gatord::report {
namespace {

using testing::HasSubstr;
using testing::Not;

/// 100 inferences of one layer, which take 1,000 us in all. The slowest takes 50 us.
mock::Agent marked_agent(std::uint64_t layer_us) {
  const mock::Timing inferences{.count = 100, .total_ns = 1'000'000, .max_ns = 50'000};
  mock::Agent agent;
  agent.preparation = std::make_shared<const mock::Preparation>();
  agent.timeline.inferences = inferences;
  agent.timeline.networks.push_back({.number = 1, .inferences = inferences});
  agent.timeline.layers.push_back({.network = 1, .executions = {.count = 100, .total_ns = 1000 * layer_us}});
  return agent;
}

std::string cost_of(const mock::Agent& agent, std::uint64_t waited_ns = 0) {
  const model::PreloadFigures figures{.runtimes = 1, .waits = waited_ns > 0 ? 1U : 0U, .waited_ns = waited_ns};
  return preload_text(figures, {.agents = {std::make_shared<const mock::Agent>(agent)}}, {});
}

TEST(PreloadText, NamesTheTimeBetweenTinyLayersWithoutTheFirstInference) {
  EXPECT_THAT(cost_of(marked_agent(650)), HasSubstr("Arm NN spent at least 30.0% of"));
  EXPECT_THAT(cost_of(marked_agent(910)), Not(HasSubstr("noticeable")));
}

TEST(PreloadText, DoesNotTakeUnknownLayersForProfiling) {
  mock::Agent agent = marked_agent(100);
  agent.timeline.unattributed_executions = 1;
  EXPECT_THAT(cost_of(agent), Not(HasSubstr("noticeable")));
}

TEST(PreloadText, SetsTheWaitsBesideTheInferences) {
  EXPECT_THAT(cost_of(marked_agent(990), 200'000), HasSubstr("The waits took 200.0 us, beside 1.00 ms of"));
  EXPECT_THAT(cost_of(marked_agent(990), 40'000), Not(HasSubstr("noticeable")));
}

}  // namespace
}  // namespace gatord::report
