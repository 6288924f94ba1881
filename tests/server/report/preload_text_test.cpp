#include <gmock/gmock.h>

#include "server/model/durations.hpp"
#include "server/report/text/text.hpp"

namespace gatord::report {
namespace {

using testing::HasSubstr;
using testing::Not;

mock::Timing hundred_runs(std::uint64_t first_ns, std::uint64_t later_ns) {
  model::Durations durations;
  for (std::uint64_t inference = 1; inference <= 100; ++inference)
    durations.add(inference == 1 ? first_ns : later_ns, inference, 100);
  return durations.timing();
}

/// Inferences of one layer. The first takes 10 us, and so does each later one with its `layer_ns`.
mock::Agent marked_agent(std::uint64_t layer_ns) {
  const mock::Timing inferences = hundred_runs(10'000, 10'000);
  mock::Agent agent;
  agent.preparation = std::make_shared<const mock::Preparation>();
  agent.timeline.inferences = inferences;
  agent.timeline.networks.push_back({.number = 1, .inferences = inferences});
  agent.timeline.layers.push_back({.network = 1, .executions = hundred_runs(1, layer_ns)});
  return agent;
}

std::string cost_of(const mock::Agent& agent, std::uint64_t waited_ns = 0) {
  const model::PreloadFigures figures{
      .runtimes = 1, .finished_runtimes = 1, .waits = waited_ns > 0 ? 1U : 0U, .waited_ns = waited_ns};
  return preload_text(figures, {.agents = {std::make_shared<const mock::Agent>(agent)}}, {});
}

TEST(PreloadText, NamesTheTimeBetweenTinyLayersWithoutTheFirstInference) {
  EXPECT_THAT(cost_of(marked_agent(7000)), HasSubstr("Arm NN spent 30.0% of"));
  EXPECT_THAT(cost_of(marked_agent(9510)), Not(HasSubstr("noticeable")));
}

TEST(PreloadText, DoesNotTakeUnknownLayersForProfiling) {
  mock::Agent agent = marked_agent(100);
  agent.timeline.unattributed_executions = 1;
  EXPECT_THAT(cost_of(agent), Not(HasSubstr("noticeable")));
}

TEST(PreloadText, DoesNotSayThatARuntimeWhichWasKilledNeverWaited) {
  EXPECT_THAT(preload_text({.runtimes = 2, .finished_runtimes = 1}, {}, {}), HasSubstr("are not known"));
}

TEST(PreloadText, SetsTheWaitsBesideTheInferences) {
  EXPECT_THAT(cost_of(marked_agent(9900), 200'000), HasSubstr("The waits took 200.0 us, beside 1.00 ms of"));
  EXPECT_THAT(cost_of(marked_agent(9900), 40'000), Not(HasSubstr("noticeable")));
}

}  // namespace
}  // namespace gatord::report
