// An agent without a socket. The test's thread plays the reader.

#include "server/live/live_agent.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <gmock/gmock.h>

#include "gatord/protocol/capture.hpp"
#include "server/live/handshake.hpp"
#include "tests/helpers/synthetic.hpp"

namespace gatord::live {
namespace {

using namespace std::chrono_literals;
using Detail = LiveAgent::Detail;

protocol::Buffer capture_of(std::uint32_t value) {
  protocol::Buffer packet;
  protocol::Writer out(packet);
  encode_capture(out, value, std::vector<protocol::Sample>{{0, value}});
  return packet;
}

class LiveAgentTest : public testing::Test {
 protected:
  static constexpr LiveAgent::StreamId stream = 1;

  void connect(const std::string& commands = {}) {
    context.set_script(commands, "commands");
    link->give = [this](const Orders& given) { post(context.reader, [this, given] { orders.push_back(given); }); };
    const ledger::Ledger::Ticket ticket = context.ledger.add(mock::Protocol::pipe, {});
    agent = std::make_shared<LiveAgent>(context, LiveAgent::Setup{.id = context.ledger.number(ticket)});
    const auto introduction = std::make_shared<const protocol::Buffer>(synthetic::introduction(1));
    agent->open(stream, {link}, *introduction, introduction);
    context.ledger.admit(ticket, {}, std::bind_front(&LiveAgent::record, agent));
  }
  void send(const protocol::Buffer& bytes) {
    const auto owner = std::make_shared<const protocol::Buffer>(bytes);
    agent->receive(stream, *owner, owner);
  }
  LiveAgent::Done setter_of(bool& flag) {
    return [this, &flag] { post(context.reader, [&flag] { flag = true; }); };
  }
  void run_reader_until(const std::function<bool()>& condition) {
    const auto work = make_work_guard(context.reader);
    context.reader.restart();
    while (!condition()) ASSERT_EQ(context.reader.run_one_for(60s), 1U);
  }
  std::shared_ptr<const mock::Agent> look() { return agent->record(Detail::all).get().agent; }
  std::shared_ptr<const mock::Agent> leave(Ending ending = {}) {
    bool is_judged = false;
    agent->close(stream, ending, std::bind_front(&LiveAgent::leave, agent, setter_of(is_judged)));
    run_reader_until([&] { return is_judged; });
    return look();
  }

  Context context{{}, nullptr};
  std::shared_ptr<Link> link = std::make_shared<Link>();
  std::vector<Orders> orders;
  std::shared_ptr<LiveAgent> agent;
};

TEST_F(LiveAgentTest, ARecordHasAllThatWasReceivedAndIsSharedUntilMoreComes) {
  connect();
  for (std::uint32_t value = 1; value <= 100; ++value) send(capture_of(value));
  const auto first = look();
  EXPECT_EQ(first->series.at(0).raw_sum, 5050U);
  EXPECT_EQ(agent->record(Detail::overview).get().agent, first);
  send(capture_of(101));
  EXPECT_EQ(look()->capture_count, 101U);
  EXPECT_EQ(first->capture_count, 100U);
  EXPECT_FALSE(leave()->connected);
  EXPECT_EQ(context.ledger.count({}).left, 1U);
}

TEST_F(LiveAgentTest, ItsTimerRunsTheCommandFileWithoutAnyData) {
  connect("SET 0\nWAIT 5ms\nSEND 0102\nDISCONNECT");
  run_reader_until([this] { return !orders.empty() && orders.back().disconnect; });
  EXPECT_THAT(orders.back().bytes, testing::ElementsAre(1, 2));
  EXPECT_THAT(agent->perform(script::Disconnect{}).get(), testing::Optional(testing::HasSubstr("has ended")));
  leave();
  EXPECT_TRUE(agent->perform(script::Disconnect{}).get());
}

TEST_F(LiveAgentTest, ACutKeepsThePacketThatIsUnderWayAndNoMore) {
  connect();
  const protocol::Buffer packet = capture_of(7);
  protocol::Buffer rest(packet.begin() + 3, packet.end());
  protocol::Writer(rest).bytes(capture_of(1000));
  bool is_whole = false;
  send({packet.begin(), packet.begin() + 3});
  agent->cut_after_packet(stream, setter_of(is_whole));
  send(rest);
  run_reader_until([&] { return is_whole; });
  const auto last = leave({ingest::Ending::on_purpose});
  EXPECT_EQ(last->series.at(0).raw_sum, 7U);
  EXPECT_THAT(last->findings, testing::IsEmpty());
}

TEST(Handshake, TellsAgentsFromStraysAndKeepsEveryByte) {
  const auto after = [](mock::Protocol speaks, protocol::Bytes bytes) {
    Handshake handshake(speaks, {});
    handshake.take(bytes);
    EXPECT_THAT(handshake.bytes(), testing::ElementsAreArray(bytes));
    return std::pair(handshake.state(), handshake.began_as_agent());
  };
  using enum Handshake::State;
  using enum mock::Protocol;
  const protocol::Buffer introduction = synthetic::introduction(1);
  EXPECT_EQ(after(pipe, introduction), std::pair(done, true));
  EXPECT_EQ(after(pipe, protocol::Bytes(introduction).first(20)), std::pair(under_way, true));
  EXPECT_EQ(after(pipe, protocol::as_bytes("GET / HTTP/1.1\r\n")), std::pair(failed, false));
  EXPECT_EQ(after(annotate, protocol::as_bytes("ANNOTATE")), std::pair(under_way, true));
  EXPECT_EQ(after(annotate, protocol::as_bytes("GET / HTTP/1.1\r\nHost: localhost\r\n")), std::pair(failed, false));
}

}  // namespace
}  // namespace gatord::live
