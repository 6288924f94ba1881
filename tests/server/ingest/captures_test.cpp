#include <algorithm>
#include <map>
#include <random>

#include <gmock/gmock.h>

#include "server/report/machine/json.hpp"
#include "tests/helpers/streams.hpp"

namespace gatord::ingest {
namespace {

using namespace std::chrono_literals;
using protocol::Buffer;
using protocol::ByteOrder;
using protocol::Sample;
using testing_support::profile_of;

std::string report_of(const mock::Agent& agent) {
  return support::json_object([&](support::JsonWriter& json) { report::write_agent_details(json, agent); });
}

TEST(Splits, AnyWayOfReadingGivesTheSameReport) {
  for (unsigned seed = 0; seed < 30; ++seed) {
    sim::Scenario scenario = sim::default_scenario();
    scenario.seed = seed;
    scenario.identity.order = static_cast<ByteOrder>(seed % 2);
    scenario.identity.dialect = static_cast<protocol::Dialect>(seed % 5);
    Buffer stream = synthetic::play(scenario, 200ms);
    std::mt19937 random(seed);
    // The findings of a damaged stream must not depend on the reads either.
    for (unsigned damage = 0; damage < seed / 10 * 3; ++damage) stream[200 + random() % (stream.size() - 200)] ^= 0x55;

    const model::Options options{.history_points = 8, .history_budget = 1000};
    const std::string whole = report_of(profile_of(stream, options));
    for (const std::size_t largest : {1U, 7U, 5000U}) {
      // A listener turns the fast paths off.
      model::EventListener nobody;
      testing_support::Profile profile(
          {{}, options.history_points, options.history_budget, largest == 7 ? &nobody : nullptr});
      for (protocol::Bytes rest = stream; !rest.empty();) {
        const std::size_t size = std::min<std::size_t>(rest.size(), 1 + random() % largest);
        profile.feed(rest.first(size));
        rest = rest.subspan(size);
        if (random() % 500 == 0) static_cast<void>(profile.snapshot());
      }
      profile.finish();
      ASSERT_EQ(report_of(profile.snapshot()), whole) << "seed " << seed << ", reads of up to " << largest;
    }
  }
}

#ifdef GATORD_SLOW_BUILD
constexpr unsigned seed_step = 7;  // Under a sanitizer or an emulator.
#else
constexpr unsigned seed_step = 1;
#endif

class Kernels : public testing::TestWithParam<Kernel> {
  void SetUp() override {
    if (GetParam() != Kernel::portable && GetParam() != best_kernel()) GTEST_SKIP() << "this processor lacks it";
  }
};
INSTANTIATE_TEST_SUITE_P(Portable, Kernels, testing::Values(Kernel::portable));
INSTANTIATE_TEST_SUITE_P(Avx2, Kernels, testing::Values(Kernel::avx2));
INSTANTIATE_TEST_SUITE_P(Neon, Kernels, testing::Values(Kernel::neon));

/// Lists of every length and some that differ in one UID only, in runs and taking turns, against sums made here.
TEST_P(Kernels, EachGivesThePlainSums) {
  constexpr std::size_t counters = 120;
  for (const ByteOrder order : {ByteOrder::little, ByteOrder::big}) {
    std::mt19937 random(7);
    Buffer stream = synthetic::introduction(counters, order);
    protocol::Writer out(stream, order);
    std::map<protocol::Uid, mock::Series> expected;
    for (std::uint64_t capture = 0; capture < 4000; ++capture) {
      std::vector<Sample> samples(capture / 40 + (capture % 40 < 10 ? capture % 2 * 3 : 0));
      for (std::size_t i = 0; i < samples.size(); ++i)
        samples[i] = {static_cast<protocol::Uid>(i), static_cast<std::uint32_t>(random())};
      if (!samples.empty() && random() % 9 == 0) samples[random() % samples.size()].uid = counters - 1;
      encode_capture(out, capture, samples);
      for (const Sample& sample : samples) {
        mock::Series& series = expected[sample.uid];
        series = {.samples = series.samples + 1,
                  .raw_sum = series.raw_sum + sample.value,
                  .raw_min = std::min<std::int64_t>(series.raw_min, sample.value),
                  .raw_max = std::max<std::int64_t>(series.raw_max, sample.value),
                  .raw_last = sample.value};
      }
    }
    const auto figures = [](const mock::Series& s) {
      return std::tuple(s.samples, s.raw_sum, s.raw_min, s.raw_max, s.raw_last);
    };
    const mock::Agent agent = profile_of(stream, {}, GetParam());
    ASSERT_EQ(agent.series.size(), expected.size());
    for (const mock::Series& series : agent.series)
      EXPECT_EQ(figures(series), figures(expected[series.uid])) << series.name;
  }
}

/// Long runs of lists that are apart, that overlap and that repeat a UID, with jobs between them. A listener turns the
/// fast paths off, so its report is the plain path's.
TEST_P(Kernels, TheCacheChangesNoFigureAndNoHistory) {
  for (unsigned seed = 0; seed < 40; seed += seed_step) {
    std::mt19937 random(seed);
    const auto order = static_cast<ByteOrder>(seed % 2);
    Buffer stream = synthetic::introduction(120, order);
    protocol::Writer out(stream, order);
    std::vector<std::vector<Sample>> lists(4);
    for (std::size_t list = 0; list < lists.size(); ++list) {
      for (std::size_t i = 0; i < 1 + (seed + 11 * list) % 40; ++i)
        lists[list].push_back({static_cast<protocol::Uid>(list % 3 * 40 + i)});
    }
    if (seed % 5 == 0) lists[1].push_back(lists[1].front());
    for (std::uint64_t time = 0; time < 3000; ++time) {
      // The first three lists run alone and then in turn; the fourth overlaps the first.
      std::vector<Sample>& samples = lists[random() % 300 == 0 ? 3 : time < 1500 ? time / 500 : time % 3];
      for (Sample& sample : samples) sample.value = static_cast<std::uint32_t>(random());
      if (random() % 400 == 0)
        encode_job_capture(out, time, {static_cast<protocol::JobPhase>(random() % 2), 1}, samples);
      if (random() % 200 == 0) encode_capture(out, time, std::span(samples).first(random() % samples.size()));
      encode_capture(out, time, samples);
    }
    model::EventListener nobody;
    const std::size_t points = seed % 3 * 8;
    ASSERT_EQ(report_of(profile_of(stream, {{}, points, 10'000}, GetParam())),
              report_of(profile_of(stream, {{}, points, 10'000, &nobody})))
        << "seed " << seed;
  }
}

/// A directory of 90 counters with UIDs far apart. A set allows two of its last ten at once.
std::vector<protocol::Uid> write_sparse_directory(protocol::Writer& out) {
  protocol::Directory directory{.counter_sets = {{.uid = 60'000, .name = "Set", .count = 2}},
                                .categories = {{"C", {}}}};
  std::vector<protocol::Uid> uids;
  for (unsigned i = 0; i < 90; ++i) {
    const auto uid = static_cast<protocol::Uid>(i < 40 ? i : i * 600);
    uids.push_back(uid);
    directory.categories[0].counters.push_back({uid, uid, "c" + std::to_string(i), "sparse"});
    if (i >= 80) directory.categories[0].counters.back().counter_set_uid = 60'000;
  }
  encode(out, directory);
  return uids;
}

/// Stretches of steady lists, lists in turn, random lists and jobs, with echoes and mistakes between them.
Buffer changing_captures(unsigned seed) {
  std::mt19937 random(seed);
  const auto order = static_cast<ByteOrder>(seed % 2);
  Buffer stream = synthetic::introduction(0, order);
  protocol::Writer out(stream, order);
  const std::vector<protocol::Uid> uids = write_sparse_directory(out);
  const auto random_list = [&] {
    std::vector<Sample> list(seed % 3 == 0 ? 8 : 1 + random() % 10);
    for (Sample& sample : list) sample.uid = uids[random() % uids.size()];
    return list;
  };
  std::vector<std::vector<Sample>> lists(5);
  std::ranges::generate(lists, random_list);

  std::uint64_t time = 0;
  for (unsigned stretch = 0; stretch < 16; ++stretch) {
    const std::vector<protocol::Uid> some(uids.begin(), uids.end() - static_cast<std::ptrdiff_t>(8 + random() % 8));
    if (random() % 12 == 0) encode(out, protocol::PeriodicSelection{1000, some});
    if (random() % 4 == 0) encode(out, protocol::JobSelection{random() % 2, some});
    const std::size_t list_count = random() % 2 == 0 ? 1 : random() % (lists.size() + 1);
    const std::size_t job_ids = random() % 4;
    for (std::size_t capture = 0; capture < 150; ++capture) {
      std::vector<Sample> samples =
          list_count == 0 ? random_list() : lists[(stretch + capture % list_count) % lists.size()];
      for (Sample& sample : samples) sample.value = static_cast<std::uint32_t>(random());
      if (random() % 200 == 0) samples.back().uid = static_cast<protocol::Uid>(random());
      if (random() % 200 == 0) samples.clear();
      if (seed % 5 != 0) time += random() % 3;
      if (job_ids > 0 && random() % 100 != 0)
        encode_job_capture(out, time, {static_cast<protocol::JobPhase>(capture % 2), random() % job_ids}, samples);
      else
        encode_capture(out, time, samples);
    }
  }
  return stream;
}

TEST_P(Kernels, ChangingListsAndJobsGiveThePlainReport) {
  for (unsigned seed = 0; seed < 60; seed += seed_step) {
    const Buffer stream = changing_captures(seed);
    model::EventListener nobody;
    const std::size_t points = seed / 2 % 2 * 8;
    const mock::Agent plain = profile_of(stream, {{}, points, 10'000, &nobody});
    ASSERT_GT(plain.capture_count, 2000U) << "seed " << seed;
    ASSERT_EQ(report_of(profile_of(stream, {{}, points, 10'000}, GetParam())), report_of(plain)) << "seed " << seed;
  }
}

TEST(History, IsBoundedAndKeepsThePeaks) {
  Buffer stream = synthetic::introduction(1);
  protocol::Writer out(stream);
  for (std::uint32_t i = 0; i < 50'000; ++i)
    encode_capture(out, i, std::vector<Sample>{{0, i == 31'337 ? 9000U : i == 40'000 ? 1U : 100U}});
  const auto history = profile_of(stream, {.history_points = 64, .history_budget = 1000}).series.at(0).history;
  EXPECT_THAT(history.size(), testing::AllOf(testing::Ge(32U), testing::Le(64U)));
  EXPECT_THAT(history, testing::Contains(testing::Field(&mock::HistoryPoint::raw_max, 9000U)).Times(1));
  EXPECT_THAT(history, testing::Contains(testing::Field(&mock::HistoryPoint::raw_min, 1U)).Times(1));
}

TEST(Durations, PercentilesAreWithinOnePercentAtEveryScale) {
  std::mt19937_64 random(3);
  for (unsigned bits = 1; bits < 54; ++bits) {
    std::vector<std::uint64_t> values(1 + random() % 700);
    std::array<model::Durations, 2> halves;
    for (std::uint64_t& value : values) halves.at(random() % 2).add(value = random() >> (64 - bits) >> random() % 4);
    halves[0].merge(halves[1]);
    std::ranges::sort(values);
    const mock::Timing timing = halves[0].timing();
    EXPECT_EQ(std::tuple(timing.count, timing.min_ns, timing.max_ns),
              std::tuple(values.size(), values.front(), values.back()));
    for (const auto& [percent, seen] :
         {std::pair(50U, timing.p50_ns), std::pair(95U, timing.p95_ns), std::pair(99U, timing.p99_ns)}) {
      const auto exact = static_cast<double>(values[(values.size() * percent + 99) / 100 - 1]);
      EXPECT_NEAR(static_cast<double>(seen), exact, exact / 100) << bits << " bits, p" << percent;
    }
  }
}

}  // namespace
}  // namespace gatord::ingest
