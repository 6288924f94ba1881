#include "server/net/connection_policy.hpp"

#include <gtest/gtest.h>

namespace gatord::net {
namespace {

using namespace std::chrono_literals;
using Action = ConnectionPolicy::Action;
using Transport = ConnectionPolicy::Transport;
using ingest::Ending;

constexpr ConnectionPolicy::Time start(1h);
constexpr std::size_t flood = 100'000;

ConnectionPolicy admitted(Transport transport) {
  ConnectionPolicy policy(transport, start, 10s);
  policy.on_admitted();
  return policy;
}

TEST(ConnectionPolicy, AHandshakeHasADeadlineAndAnAgentHasNone) {
  ConnectionPolicy policy(Transport::local, start, 10s);
  EXPECT_EQ(policy.on_read(0, start), (Action{Action::wait, start + 10s}));
  EXPECT_EQ(policy.on_read(3, start + 9s), (Action{Action::wait, start + 10s}));
  EXPECT_EQ(policy.on_read(3, start + 10s), Action{Action::time_out});
  policy.on_admitted();
  EXPECT_EQ(policy.on_read(0, start + 24h), Action{Action::wait});
}

TEST(ConnectionPolicy, OnlyAnAgentThatFloodsIsLent) {
  ConnectionPolicy policy(Transport::local, start, 10s);
  EXPECT_EQ(policy.on_read(flood, start).kind, Action::wait);
  policy.on_admitted();
  EXPECT_EQ(policy.on_read(4096, start).kind, Action::wait);
  EXPECT_EQ(policy.on_read(flood, start).kind, Action::lend);
}

TEST(ConnectionPolicy, AStallEndsByItselfByALaterOneOrByADrain) {
  ConnectionPolicy policy = admitted(Transport::local);
  policy.stall(start + 1h);
  EXPECT_EQ(policy.stalled_until(start), start + 1h);
  EXPECT_EQ(policy.stalled_until(start + 1h), std::nullopt);
  policy.stall(start + 1s);
  EXPECT_EQ(policy.stalled_until(start), start + 1s);
  policy.drain(Ending::by_stop, 0, start);
  EXPECT_EQ(policy.stalled_until(start), std::nullopt);
}

TEST(ConnectionPolicy, ADrainReadsWhatWaitsHoweverLongThatTakes) {
  ConnectionPolicy policy = admitted(Transport::local);
  policy.drain(Ending::by_stop, 2 * flood, start);
  EXPECT_EQ(policy.on_read(flood, start + 1min), Action{Action::read});
  EXPECT_EQ(policy.on_read(flood, start + 2min), Action{Action::read});
  EXPECT_EQ(policy.on_read(0, start + 2min), Action{Action::close});
  EXPECT_EQ(policy.ending().cause, Ending::by_stop);
}

TEST(ConnectionPolicy, APeerThatEndsDuringTheDrainWasNotCutOff) {
  ConnectionPolicy policy = admitted(Transport::local);
  policy.drain(Ending::by_stop, 0, start);
  EXPECT_EQ(policy.on_read(flood, start + 499ms), Action{Action::read});
  EXPECT_EQ(policy.on_end(), Action{Action::close});
  EXPECT_EQ(policy.ending().cause, Ending::by_agent);
}

TEST(ConnectionPolicy, APeerThatKeepsSendingIsCutOnceEvenIfItThenEnds) {
  ConnectionPolicy policy = admitted(Transport::local);
  policy.drain(Ending::by_stop, 0, start);
  EXPECT_EQ(policy.on_read(flood, start + 500ms), Action{Action::cut});
  EXPECT_EQ(policy.on_read(flood, start + 501ms), Action{Action::read});
  EXPECT_EQ(policy.on_end(), Action{Action::close});
  EXPECT_EQ(policy.ending().cause, Ending::by_stop);
}

TEST(ConnectionPolicy, ADisconnectGivesNoGraceAndALaterStopDoesNotChangeItsCause) {
  ConnectionPolicy policy = admitted(Transport::remote_tcp);
  policy.drain(Ending::on_purpose, 10, start);
  policy.drain(Ending::by_stop, 10, start);
  EXPECT_EQ(policy.on_read(11, start), Action{Action::cut});
  EXPECT_EQ(policy.ending().cause, Ending::on_purpose);
}

TEST(ConnectionPolicy, AStopAwaitsWhatALargeTcpSenderHasInTransit) {
  ConnectionPolicy policy = admitted(Transport::remote_tcp);
  policy.drain(Ending::by_stop, flood, start);
  EXPECT_EQ(policy.on_read(flood, start), Action{Action::read});
  EXPECT_EQ(policy.on_read(0, start + 1ms), (Action{Action::wait, start + 50ms}));
  EXPECT_EQ(policy.on_read(100, start + 1s), Action{Action::read});
  EXPECT_EQ(policy.on_read(0, start + 1s), Action{Action::close});
}

TEST(ConnectionPolicy, OnlyTcpCanLoseDataToAReset) {
  const auto error_after = [](Transport transport, int error) {
    ConnectionPolicy policy = admitted(transport);
    policy.on_error(error);
    policy.on_end();
    return policy.ending().error;
  };
  EXPECT_EQ(error_after(Transport::remote_tcp, ECONNRESET), std::errc::connection_reset);
  EXPECT_EQ(error_after(Transport::loopback_tcp, ECONNRESET), std::errc::connection_reset);
  EXPECT_FALSE(error_after(Transport::remote_tcp, EPIPE));
  EXPECT_FALSE(error_after(Transport::local, ECONNRESET));
}

TEST(ConnectionPolicy, AResetOnLoopbackIsHarmlessAfterAnAcknowledgedSilence) {
  ConnectionPolicy policy = admitted(Transport::loopback_tcp);
  EXPECT_EQ(policy.on_read(100, start), (Action{Action::wait, start + 2ms}));
  EXPECT_EQ(policy.on_read(0, start + 2ms), Action{Action::acknowledge});
  EXPECT_EQ(policy.on_acknowledged(start + 2ms), (Action{Action::wait, start + 12ms}));
  EXPECT_EQ(policy.on_read(0, start + 12ms), Action{Action::wait});
  policy.on_error(ECONNRESET);
  policy.on_end();
  EXPECT_FALSE(policy.ending().error);
}

}  // namespace
}  // namespace gatord::net
