#include "server/model/declared_counters.hpp"

#include <gmock/gmock.h>

#include "server/model/agent_model.hpp"

namespace gatord::model {
namespace {

protocol::Directory with_units(const std::string& units) {
  return {.categories = {{"C", {{.name = "c", .units = units}}}}};
}

TEST(DeclaredCounters, AnAgentThatIsStillConnectedLosesItsCounterToALaterOne) {
  const Options shared{.declared_counters = std::make_shared<DeclaredCounters>()};
  AgentModel first(shared);
  AgentModel second(shared);
  AgentModel apart;
  for (AgentModel* model : {&first, &second, &apart}) model->stream.gatord.accepts = true;
  first.set_directory(with_units("B"));
  apart.set_directory(with_units("kB"));
  EXPECT_TRUE(first.snapshot().gatord.losses.empty());
  second.set_directory(with_units("kB"));
  EXPECT_THAT(first.snapshot().gatord.losses.at(0).message, testing::HasSubstr("other units"));
  EXPECT_TRUE(apart.snapshot().gatord.losses.empty());
}

TEST(DeclaredCounters, AnAgentThatGatordDropsDeclaresNothing) {
  const Options shared{.declared_counters = std::make_shared<DeclaredCounters>()};
  AgentModel dropped(shared);
  AgentModel kept(shared);
  kept.stream.gatord.accepts = true;
  dropped.set_directory(with_units("B"));
  kept.set_directory(with_units("kB"));
  EXPECT_TRUE(kept.snapshot().gatord.losses.empty());
}

}  // namespace
}  // namespace gatord::model
