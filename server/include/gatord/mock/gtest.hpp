#pragma once

// A fixture and matchers for GoogleTest. Link GTest::gmock as well as gatord::mock.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "gatord/mock/mock_server.hpp"
#include "gatord/mock/snapshot.hpp"

namespace gatord::mock {

namespace detail {

inline bool explain(const Outcome& outcome, testing::MatchResultListener* listener) {
  *listener << outcome.explanation;
  return outcome.passed;
}

template <class Test>
bool every_agent(const Agent& agent, testing::MatchResultListener* listener, const Test& test) {
  return explain(test(agent), listener);
}

template <class Test>
bool every_agent(const Snapshot& snapshot, testing::MatchResultListener* listener, const Test& test) {
  for (const auto& agent : snapshot.agents) {
    if (const Outcome outcome = test(*agent); !outcome) return explain(outcome, listener);
  }
  if (snapshot.agents.empty()) *listener << "no agent connected";
  return !snapshot.agents.empty();
}

inline std::uint64_t count_finding(const Agent& agent, std::string_view code) { return agent.count_finding(code); }

inline std::uint64_t count_finding(const Snapshot& snapshot, std::string_view code) {
  std::uint64_t count = Agent().count_finding(code);  // It checks the code, even if there is no agent.
  for (const auto& agent : snapshot.agents) count += agent->count_finding(code);
  return count;
}

}  // namespace detail

/// For an Outcome: `ASSERT_THAT(server.wait_for("inferences >= 10", 5s), Succeeded())`.
MATCHER(Succeeded, negation ? "failed" : "succeeded") { return arg.passed; }

/// For an Agent, or for a Snapshot with at least one: `Satisfies("layer softmax p99 < 5ms")`.
MATCHER_P(Satisfies, condition, std::string(negation ? "does not satisfy " : "satisfies ") + condition) {
  return detail::every_agent(arg, result_listener, [this](const Agent& agent) { return check(agent, condition); });
}

/// For an Agent, or for any agent of a Snapshot: `HasFinding("unknown-packet")`. A code that does not exist throws.
MATCHER_P(HasFinding, code, std::string(negation ? "has no finding " : "has the finding ") + code) {
  return detail::count_finding(arg, code) > 0;
}

/// For an Agent or a Snapshot.
MATCHER(Passed, negation ? "has an error, a failed expectation or no agent"
                         : "has an agent, no error and no failed expectation") {
  return arg.passed();
}

/// Gives each test a server, and fails the test if an agent broke the protocol or an expectation of the command file.
class ServerTest : public testing::Test {
 protected:
  static constexpr Duration default_timeout = std::chrono::seconds(10);

  explicit ServerTest(Options options = {}) : server_(std::move(options)) {}

  MockServer& server() { return server_; }

  /// For tests that provoke errors on purpose.
  void allow_failed_agents() { agents_may_fail_ = true; }

  /// For `EXPECT_TRUE(eventually("inferences == 10"))`.
  testing::AssertionResult eventually(std::string_view condition, Duration timeout = default_timeout) {
    return to_assertion(server_.wait_for(condition, timeout));
  }
  testing::AssertionResult agents_left(std::size_t count = 1, Duration timeout = default_timeout) {
    return to_assertion(server_.wait_for_departures(count, timeout));
  }

  void TearDown() override {
    const Snapshot last = server_.stop();
    for (const Expectation& unjudged : last.unjudged)
      ADD_FAILURE() << "no agent connected, so this failed: " << unjudged.text;
    if (agents_may_fail_) return;
    for (const auto& agent : last.agents) {
      if (!agent->passed()) ADD_FAILURE() << *agent;
    }
    if (last.agents_lost + last.failed_agents_dropped + last.failed_recordings > 0)
      ADD_FAILURE() << "an agent or a recording was lost, or a failed agent was dropped: " << last;
  }

 private:
  static testing::AssertionResult to_assertion(const Outcome& outcome) {
    return testing::AssertionResult(outcome.passed) << outcome.explanation;
  }

  MockServer server_;
  bool agents_may_fail_ = false;
};

/// The same, on the socket that real Arm NN uses. Only one such test can run at a time in a network namespace.
class ArmnnTest : public ServerTest {
 protected:
  explicit ArmnnTest(std::string commands = {}) : ServerTest(on_armnn_socket(std::move(commands))) {}

 private:
  static Options on_armnn_socket(std::string commands) {
    Options options;
    options.listen = {armnn_address};
    options.commands = std::move(commands);
    return options;
  }
};

}  // namespace gatord::mock
