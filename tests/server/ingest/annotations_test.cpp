#include <random>

#include <gmock/gmock.h>

#include "server/ingest/annotate/process.hpp"

namespace gatord::ingest {
namespace {

namespace annotate = protocol::annotate;

class AnnotatingProcessTest : public testing::Test {
 protected:
  model::AgentModel model;
  AnnotatingProcess process{model};
};

TEST_F(AnnotatingProcessTest, ASpanThatEndsBeforeItStartsIsRefused) {
  Channels& channels = process.add_thread(0, 1);
  for (const auto& [start, end] : {std::pair(-5, 20), std::pair(30, 29)}) {
    channels.take(0, start, "draw");
    channels.take(0, end, "");
  }
  const mock::Agent agent = model.snapshot();
  EXPECT_EQ(agent.speaks, mock::Protocol::annotate);
  EXPECT_EQ(agent.timeline.other_spans.at(0).timing.total_ns, 25U);
  EXPECT_EQ(agent.count_finding("end-before-start"), 1U);
}

TEST_F(AnnotatingProcessTest, JobsArePairedByTimeAndNotByArrival) {
  process.stop_job({1, 7, 50});
  process.stop_job({1, 7, 130});
  process.start_job({1, 7, 0, 100, {}, "copy"}, 1);
  process.start_job({1, 7, 0, 10, {}, "copy"}, 1);
  process.start_job({1, 8, 0, 20, {}, "copy"}, 1);
  const mock::Timeline seen = model.snapshot().timeline;
  EXPECT_EQ(seen.other_spans.at(0).timing.min_ns, 30U);
  EXPECT_EQ(seen.other_spans.at(0).timing.max_ns, 40U);
  EXPECT_EQ(seen.open_spans, 1U);
}

TEST_F(AnnotatingProcessTest, AnActivityGetsTheNameThatIsDeclaredAfterIt) {
  process.switch_activity({10, 0, 4, 1}, 1);
  process.switch_activity({40, 0, 4, 0}, 1);
  EXPECT_EQ(model.snapshot().timeline.other_spans.at(0).name, "activity 1 of counter 4");
  process.declare({.id = 4, .activities = {{"copy"}}});
  process.finish();
  const mock::Agent agent = model.snapshot();
  EXPECT_EQ(agent.timeline.other_spans.at(0).name, "copy");
  EXPECT_THAT(agent.findings, testing::IsEmpty());
}

TEST_F(AnnotatingProcessTest, ValuesMayComeBeforeTheirDeclarationAndOutOfOrder) {
  process.counters.add(9, 0, 300, -40);
  process.declare({.id = 9, .modifier = 10, .title = "Board", .name = "Heat"});
  process.counters.add(9, 0, 100, 15);
  const mock::Series series = model.snapshot().series.at(0);
  EXPECT_EQ(series.name, "Heat");
  EXPECT_EQ(series.total(), -2.5);
  EXPECT_EQ(series.max(), 1.5);
  EXPECT_EQ(series.last(), -4);
  EXPECT_EQ(series.raw_first, 15);
}

TEST_F(AnnotatingProcessTest, SnapshotsShareADirectoryUntilItChanges) {
  process.counters.add(9, 0, 1, 1);
  const auto first = model.snapshot().directory;
  process.counters.add(9, 0, 2, 1);
  EXPECT_EQ(model.snapshot().directory, first);
  process.declare({.id = 9});
  EXPECT_NE(model.snapshot().directory, first);
}

TEST_F(AnnotatingProcessTest, ASumIsSaturatedOnlyWhileItDoesNotFit) {
  process.counters.add(1, 0, 1, INT64_MAX);
  process.counters.add(1, 0, 2, 5);
  EXPECT_TRUE(model.snapshot().series.at(0).saturated);
  EXPECT_FALSE(model.snapshot().trust(mock::Gap::Figures::counter_totals, "counter 1", "(undeclared)"));
  process.counters.add(1, 0, 3, -6);
  const mock::Series series = model.snapshot().series.at(0);
  EXPECT_FALSE(series.saturated);
  EXPECT_EQ(series.raw_sum, INT64_MAX - 1);
}

/// A synthetic thread whose channels hold scopes or steps, with the true times of its spans.
struct RandomThread {
  struct Truth {
    std::uint64_t count = 0;
    std::uint64_t total_ns = 0;
    bool operator==(const Truth&) const = default;
  };

  explicit RandomThread(std::uint32_t seed) : random(seed) {
    constexpr std::array<annotate::Id, 4> ids{0, 1, 2, 900};
    const std::uint32_t holds_steps = random() % 16;
    const std::size_t length = seed % 10 == 0 ? 6000 : random() % 200;
    for (std::size_t i = 0; i < length; ++i) {
      const std::size_t which = random() % ids.size();
      const annotate::Id id = ids.at(which);
      const bool begins = open[id].empty() || (random() % 2 == 0 && open[id].size() < 5);
      const bool is_step = (holds_steps >> which & 1U) != 0;
      if (!begins || (is_step && !open[id].empty())) close(id);
      const std::string name = begins ? std::string(1, static_cast<char>('a' + 4 * which + random() % 4)) : "";
      if (begins) open[id].emplace_back(name, now);
      send(id, name);
    }
    for (const annotate::Id id : ids) {
      while (!open[id].empty()) {
        close(id);
        send(id, "");
      }
    }
  }

  void send(annotate::Id id, const std::string& text) {
    texts.emplace_back(id, now, text);
    now += 1 + static_cast<std::int64_t>(random() % 100);
  }
  void close(annotate::Id id) {
    const auto [name, start] = open[id].back();
    open[id].pop_back();
    ++truth[name].count;
    truth[name].total_ns += static_cast<std::uint64_t>(now - start);
  }

  std::mt19937 random;
  std::int64_t now = 0;
  std::map<annotate::Id, std::vector<std::pair<std::string, std::int64_t>>> open;
  std::vector<std::tuple<annotate::Id, std::int64_t, std::string>> texts;
  std::map<std::string, Truth> truth;
};

TEST(ChannelsProperty, ScopesAndStepsOnSeveralChannelsGetTheirTrueTimesWhoeverLooks) {
  for (std::uint32_t seed = 1; seed <= 60; ++seed) {
    const RandomThread thread(seed);
    model::AgentModel model;
    AnnotatingProcess process(model);
    Channels& channels = process.add_thread(0, 1);
    for (std::size_t i = 0; i < thread.texts.size(); ++i) {
      const auto& [id, time, text] = thread.texts[i];
      channels.take(id, time, text);
      if (i == 20 || i == 99) static_cast<void>(model.snapshot());
    }
    process.end_thread(0);
    process.finish();
    const mock::Agent agent = model.snapshot();
    std::map<std::string, RandomThread::Truth> seen;
    for (const mock::NamedTiming& span : agent.timeline.other_spans) {
      seen[span.name] = {span.timing.count, span.timing.total_ns};
      EXPECT_LE(span.own_ns, span.timing.total_ns) << seed;
    }
    EXPECT_TRUE(seen == thread.truth) << seed;
    EXPECT_EQ(agent.warnings + agent.timeline.unfinished_spans + model.spans().held, 0U) << seed;
  }
}

}  // namespace
}  // namespace gatord::ingest
