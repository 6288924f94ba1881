// The gate's promises, on seeded synthetic runs.

#include <cmath>
#include <deque>

#include <gmock/gmock.h>

#include "server/compare/agreement.hpp"
#include "server/compare/programs.hpp"
#include "tests/server/compare/made_runs.hpp"

namespace gatord::compare {
namespace {

using Outcome = GateResult::Outcome;

/// Each run has a seed of its own.
GateResult gate_of(Recipe base, Recipe fresh, const GateOptions& options, std::size_t runs = 1) {
  std::deque<Run> all;
  std::array<Runs, 2> sides;
  for (std::size_t run = 0; run < runs; ++run, base.seed += 1000, fresh.seed += 1000) {
    sides[0].push_back(&all.emplace_back(made_run(base)));
    sides[1].push_back(&all.emplace_back(made_run(fresh)));
  }
  return gate(sides[0], sides[1], options);
}

/// The parameter is a seed, and chooses the network, the noise and the way of judging.
class GateProperty : public testing::TestWithParam<unsigned> {
 protected:
  GateProperty() {
    base.layers_ns.resize(1 + dice() % 7);
    for (double& ns : base.layers_ns) ns = between(1e6, 9e6);
    base.noise = std::array{0.0, 0.03, 0.2}.at(dice() % 3);
    base.drift = std::array{0.0, 0.0, 0.5}.at(dice() % 3);
    fresh = base;
    fresh.seed = base.seed + 500;
    options.is_paired = dice() % 3 == 0;
    if (!options.is_paired && dice() % 2 == 0) options.slower_overall = 200;
  }

  double between(double least, double most) { return std::uniform_real_distribution(least, most)(dice); }
  double& some_layer() { return fresh.layers_ns[dice() % fresh.layers_ns.size()]; }
  [[nodiscard]] GateResult result() const { return gate_of(base, fresh, options, options.is_paired ? 5 : 2); }

  std::mt19937 dice{GetParam()};
  Recipe base{.seed = GetParam()};
  Recipe fresh;
  GateOptions options;
};

TEST_P(GateProperty, NoSlowdownPasses) {
  for (double& ns : fresh.layers_ns) ns *= dice() % 2 == 0 ? 1 : between(1, 3);
  some_layer() *= between(1.3, 5);
  EXPECT_FALSE(result().passes());
}

TEST_P(GateProperty, NoSlowdownInOneInferenceOfFivePasses) {
  fresh.fifth = between(1.8, 4);
  EXPECT_FALSE(result().passes());
}

TEST_P(GateProperty, GettingFasterFailsNothing) {
  for (double& ns : fresh.layers_ns) ns *= dice() % 4 == 0 ? 1 : between(0.2, 0.9);
  const GateResult faster = result();
  EXPECT_NE(faster.outcome(), Outcome::failed);
  EXPECT_TRUE(faster.passes() || base.noise + base.drift > 0.1);
}

TEST_P(GateProperty, NeitherATighterThresholdNorAFurtherSlowdownMakesAPass) {
  for (double& ns : fresh.layers_ns) ns *= between(0.7, 1.1);
  options.slower = 40;
  bool has_failed = false;
  for (int step = 0; step < 12; ++step) {
    if (dice() % 2 == 0)
      options.slower *= 0.6;
    else
      some_layer() *= between(1, 1.5);
    const GateResult now = result();
    EXPECT_FALSE(has_failed && now.passes()) << step;
    has_failed = has_failed || now.outcome() == Outcome::failed;
  }
}

TEST_P(GateProperty, ChangesAreCalledWhatTheyAre) {
  for (double& ns : fresh.layers_ns) ns *= between(0.8, 1.6);
  options.slower = between(5, 60);
  const GateResult judged = result();
  for (const Row& row : judged.groups.at(0).rows) {
    const double change = row.result.fresh / row.result.base;
    EXPECT_TRUE(row.result.verdict != Verdict::unchanged || change < 1.03) << change;
    EXPECT_TRUE(row.result.verdict != Verdict::slower || change > 1 + options.slower / 100) << change;
    const auto [low, high] = row.result.interval.value_or(std::pair(change, change));
    EXPECT_THAT(change, testing::AllOf(testing::Ge(low * 0.999999), testing::Le(high * 1.000001)));
  }
}

INSTANTIATE_TEST_SUITE_P(Seeds, GateProperty, testing::Range(1U, 61U));

TEST(GateRounds, TheIntervalIsYuens) {
  // By hand: the three middle changes have the mean 0.2. Winsorized, the squares add up to 0.04, so the error is
  // sqrt(0.04 / 6). Student's t for two degrees of freedom is 6.9646 at 99%, and 2.9200 at 95%.
  Row row{"a"};
  for (const double change : {0.1, 5.0, 0.2, -3.0, 0.3}) {
    row.base.emplace_back().add(1000);
    row.fresh.emplace_back().add(1000 * std::exp(change));
  }
  judge_rounds({&row, 1}, 1.1, false);
  EXPECT_NEAR(row.result.fresh / row.result.base, std::exp(0.2), 1e-9);
  const auto [low, high] = row.result.interval.value_or(std::pair(0.0, 0.0));
  EXPECT_NEAR(std::log(low), 0.2 - 6.9646 * std::sqrt(0.04 / 6), 1e-4);
  EXPECT_NEAR(std::log(high), 0.2 + 2.9200 * std::sqrt(0.04 / 6), 1e-4);
  EXPECT_TRUE(is_undecided(row.result.verdict));
}

TEST(GateRounds, TwoRoundsDecideNothing) {
  EXPECT_EQ(gate_of({{1e6}}, {{1e6}}, {.is_paired = true}, 2).outcome(), Outcome::undecided);
  EXPECT_EQ(gate_of({{1e6}}, {{1e6}}, {.is_paired = true}, 3).outcome(), Outcome::passed);
}

TEST(GoldenRuns, MayDriftButNotDiffer) {
  const auto refuses = [](const std::vector<double>& layers_ns) {
    const compare::Run one = made_run({{1e6, 2e6, 3e6}, 0.02});
    const compare::Run other = made_run({layers_ns, 0.02, 0, 2});
    try {
      refuse_disagreement({&one, &other}, {});
    } catch (const std::runtime_error&) {
      return true;
    }
    return false;
  };
  EXPECT_FALSE(refuses({1.6e6, 3.2e6, 4.8e6}));
  EXPECT_TRUE(refuses({2e6, 4e6, 6e6}));
  EXPECT_TRUE(refuses({1e6, 2.5e6, 3e6}));
  EXPECT_TRUE(refuses({1e6, 2e6, 2e6}));
  EXPECT_TRUE(refuses({1e6, 2e6}));
}

TEST(Programs, ARunWhoseNameCameTooLateStaysWithItsProgram) {
  const auto named = [](const char* name) {
    return compare::Run{{.metadata = {.process_name = name}, .speaks = mock::Protocol::annotate}, Samples(1)};
  };
  const std::array runs{named("app"), named("unknown"), named("new_app")};
  const std::vector<Program> programs = match_programs({runs.data(), &runs[1]}, {&runs[1], &runs[2]});
  ASSERT_EQ(programs.size(), 1U);
  EXPECT_EQ(programs[0].base.size() + programs[0].fresh.size(), 4U);
}

TEST(Samples, ALongSeriesKeepsFewTimesAndItsExactMean) {
  Series series;
  series.add(1e9, true);
  for (int i = 0; i < 100'000; ++i) series.add(i % 2 == 0 ? 1 : 3);
  EXPECT_LT(series.kept.size(), Series::most_kept);
  EXPECT_EQ(series.mean(), 2);
}

}  // namespace
}  // namespace gatord::compare
