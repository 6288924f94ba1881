#include "server/conform/probe.hpp"

#include <gmock/gmock.h>

#include "server/conform/steps.hpp"
#include "tests/server/conform/scripted_link.hpp"

namespace gatord::conform {
namespace {

using namespace std::chrono_literals;
using protocol::PacketKind;

bool is_periodic_capture(const Message& message) { return message.kind == PacketKind::periodic_capture; }

/// What the steps saw when they failed, or "passed".
std::string result_of(const std::function<void()>& steps) {
  try {
    steps();
  } catch (const Failed& failure) {
    return failure.seen;
  }
  return "passed";
}

class ProbeTest : public testing::Test {
 protected:
  ProbeTest() {
    link.open();
    probe.acknowledge();
  }

  /// Captures of UID 0, 10 ms apart.
  void capture_for(Duration duration) {
    for (Duration delay = 10ms; delay <= duration; delay += 10ms) link.arrive(delay, capture_of(1, {{0, 1}}));
  }
  std::string await_capture() {
    return result_of([this] { probe.require(probe.mark(), "a capture", PacketKind::periodic_capture); });
  }

  ScriptedLink link;
  Transcript transcript;
  Probe probe{link, transcript, 1s, nullptr};
};

TEST_F(ProbeTest, OnlyTheFirstAcknowledgementIsNoCommand) {
  EXPECT_EQ(link.sent, (std::vector<protocol::Buffer>{{0, 0, 1, 0, 0, 0, 0, 0}}));
  EXPECT_FALSE(probe.was_commanded());
  probe.send(PacketKind::acknowledgement);
  EXPECT_TRUE(probe.was_commanded());
}

TEST_F(ProbeTest, AnAnswerMustComeWithinTheTimeout) {
  link.arrive(999ms, capture_of(77, {{1, 5}, {0, 6}}));
  link.arrive(2s, capture_of(78, {{0, 1}}));
  const Message& capture = probe.message(probe.require(0, "a capture", PacketKind::periodic_capture));
  EXPECT_EQ(capture.time, Time(999ms));
  EXPECT_EQ(capture.number, 77U);
  EXPECT_EQ(capture.uids(), (Uids{1, 0}));
  EXPECT_EQ(await_capture(), "none within 1.00 s");
  EXPECT_EQ(link.now(), Time(1999ms));
}

TEST_F(ProbeTest, WhatArrivedBeforeACommandIsNoAnswerToIt) {
  link.arrive({}, capture_of(1, {{0, 1}}));
  EXPECT_FALSE(probe.find(probe.send(PacketKind::directory_request), 1s, is_periodic_capture));
}

TEST_F(ProbeTest, AClosedConnectionIsNotQuiet) {
  link.arrive(5ms, std::nullopt);
  EXPECT_EQ(result_of([this] { require_quiet(probe, 10ms, "captures", is_periodic_capture); }),
            "that the agent closed the connection");
  EXPECT_FALSE(probe.is_usable());
}

TEST_F(ProbeTest, LostFramingFailsAWait) {
  link.arrive(5ms, protocol::Buffer{0, 0, 0, 12, 255, 255, 255, 255});
  EXPECT_THAT(await_capture(), testing::HasSubstr("4294967295"));
  EXPECT_FALSE(probe.first_fault().empty());
}

TEST_F(ProbeTest, AFewCapturesMayBeUnderWayAfterAStop) {
  capture_for(30ms);
  EXPECT_EQ(result_of([this] { require_quiet(probe, 10ms, "captures", is_periodic_capture); }), "passed");
}

TEST_F(ProbeTest, CapturesThatGoOnAreNoStop) {
  // The fourth capture after the first 400 ms fails.
  capture_for(1s);
  EXPECT_EQ(result_of([this] { require_quiet(probe, 10ms, "captures", is_periodic_capture); }),
            "captures still coming after 440.0 ms");
}

TEST_F(ProbeTest, EachEchoedUidMustBeCapturedAndInTheEndNoOther) {
  const auto echoed = [this](Uids uids) {
    return result_of([&] { require_exactly_echoed(probe, {{10'000, std::move(uids)}, probe.mark()}); });
  };
  capture_for(50ms);
  EXPECT_EQ(echoed({0}), "passed");
  capture_for(50ms);
  EXPECT_EQ(echoed({0, 1}), "none within 1.02 s");
  capture_for(30ms);
  link.arrive(40ms, capture_of(1, {{0, 1}, {1, 1}}));
  EXPECT_EQ(echoed({0}), "a capture of UIDs 0 1");
}

}  // namespace
}  // namespace gatord::conform
