#include "client-sim/agent/library/sampler.hpp"

#include <stdexcept>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "gatord/protocol/framer.hpp"

namespace gatord::agent::detail {
namespace {

/// UID 0 counts events, and UID 1 is a register of 8 bits that counts the same ones.
class SamplerTest : public testing::Test {
 protected:
  /// A letter for each capture's kind, and its values.
  static std::string text_of(const Sampler::Captures& captures) {
    std::string text;
    protocol::Framer framer(protocol::native_order);
    protocol::Bytes rest = captures.packets;
    for (protocol::Packet packet; framer.next(rest, packet);) {
      const protocol::CaptureView capture = decode_capture(packet).value.value();
      text += !capture.job ? "P" : capture.job->phase == protocol::JobPhase::before ? "B" : "A";
      for (std::size_t i = 0; i < capture.size(); ++i) text += fmt::format("{} ", capture[i].value);
    }
    return text;
  }

  std::uint64_t events = 0;
  bool throws = false;
  std::string error;
  Sampler sampler{{{{0, 0, false, 0, "wide"}, {1, 0, false, 8, "narrow"}},
                   [this](CounterId counter, std::uint32_t /*core*/) {
                     if (throws) throw std::runtime_error("gone");
                     return counter == 0 ? events : events % 256;
                   },
                   [] { return 0; },
                   [this](std::string text) { error = std::move(text); }}};
};

TEST_F(SamplerTest, AJobWhoseEndCannotBeReadIsMissed) {
  sampler.select_job({7, {0}});
  const std::uint64_t job = sampler.begin_job(7);
  throws = true;
  sampler.end_job(job);
  EXPECT_EQ(sampler.take().missed_jobs, 1U);
}

TEST_F(SamplerTest, ADeltaCountsFromTheCaptureBeforeOfEitherKind) {
  sampler.select_job({7, {0}});
  EXPECT_EQ(sampler.begin_job(8), 0U);
  events = 3;
  const std::uint64_t job = sampler.begin_job(7);
  events += 20'000;
  sampler.capture({0});
  events += 30'000;
  sampler.end_job(job);
  events += 1;
  sampler.capture({0});
  EXPECT_EQ(text_of(sampler.take()), "B3 P20000 A30000 P1 ");
}

TEST_F(SamplerTest, ARegisterIsFollowedBetweenCaptures) {
  for (int i = 0; i < 10; ++i) {
    events += 100;
    sampler.refresh();
  }
  sampler.capture({0, 1});
  EXPECT_EQ(text_of(sampler.take()), "P1000 1000 ");
}

TEST_F(SamplerTest, ALargeJobIsSentInParts) {
  sampler.select_job({7, {0}});
  const std::uint64_t job = sampler.begin_job(7);
  events = 9'000'000'000;
  sampler.end_job(job);
  EXPECT_EQ(text_of(sampler.take()), "B0 P4294967294 P4294967294 A410065412 ");
}

TEST_F(SamplerTest, ARunBesideAnotherIsNotCaptured) {
  sampler.select_job({7, {0}});
  const std::uint64_t first = sampler.begin_job(7);
  EXPECT_EQ(sampler.begin_job(7), 0U);
  sampler.end_job(first);
  EXPECT_THAT(error, testing::HasSubstr("the job 7"));
  EXPECT_EQ(sampler.take().dropped, 2U);
}

TEST_F(SamplerTest, ARunEndsAfterItsSelectionButNotOnAnotherConnection) {
  sampler.select_job({7, {0, 1}});
  std::uint64_t job = sampler.begin_job(7);
  EXPECT_EQ(text_of(sampler.select_job({7, {1}})), "B0 0 ");
  sampler.select_job({});
  events = 4;
  sampler.end_job(job);
  EXPECT_EQ(text_of(sampler.select_job({7, {0}})), "A4 ");
  job = sampler.begin_job(7);
  EXPECT_EQ(text_of(sampler.disconnect()), "B4 ");
  sampler.end_job(job);
  EXPECT_EQ(sampler.begin_job(7), 0U);
  EXPECT_EQ(sampler.take().count, 0U);
}

}  // namespace
}  // namespace gatord::agent::detail
