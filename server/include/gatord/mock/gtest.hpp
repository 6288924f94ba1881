#pragma once

// A fixture and matchers for GoogleTest. Link GTest::gmock as well as gatord::mock.

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "gatord/mock/child_environment.hpp"
#include "gatord/mock/mock_server.hpp"
#include "gatord/mock/redirect.hpp"
#include "gatord/mock/snapshot.hpp"

// Weak, so that every file of a test program can have it.
// NOLINTNEXTLINE(misc-definitions-in-headers, readability-inconsistent-declaration-parameter-name)
extern "C" [[gnu::weak, gnu::visibility("default")]] int connect(int socket, const sockaddr* address, socklen_t size) {
  return gatord::mock::detail::redirected_connect(socket, address, size);
}

namespace gatord::mock {

namespace detail {

inline bool explain(const Outcome& outcome, testing::MatchResultListener* listener) {
  *listener << outcome.explanation;
  return outcome.passed;
}

inline std::uint64_t count_finding(const Agent& agent, std::string_view code) { return agent.count_finding(code); }

inline std::uint64_t count_finding(const Snapshot& snapshot, std::string_view code) {
  std::uint64_t count = Agent().count_finding(code);  // It checks the code, even if there is no agent.
  for (const auto& agent : snapshot.agents) count += agent->count_finding(code);
  if (count == 0 && snapshot.agents_dropped > 0)
    throw std::out_of_range("the findings of some agents are gone (Limits::keep_agents, keep_memory)");
  return count;
}

/// The CMake target says where it is.
#ifdef GATORD_PRELOAD_LIBRARY
inline constexpr const char* preload_library = GATORD_PRELOAD_LIBRARY;
#else
inline constexpr const char* preload_library = "";
#endif

/// Whether Arm NN can be led to a private socket, in this process and in its children.
inline bool can_redirect() {
  const auto in_force = reinterpret_cast<decltype(&::connect)>(::dlsym(RTLD_DEFAULT, "connect"));
  return in_force != nullptr && in_force(redirect_probe, nullptr, 0) == -1 && errno == EALREADY &&
         ::access(preload_library, R_OK) == 0;
}

inline Options with_private_sockets(Options options) {
  options.private_sockets = true;
  return options;
}

}  // namespace detail

/// For an Outcome: `ASSERT_THAT(server.wait_for("inferences >= 10", 5s), Succeeded())`.
MATCHER(Succeeded, negation ? "failed" : "succeeded") { return arg.passed; }

/// For an Agent, or for a Snapshot with at least one: `Satisfies("layer softmax p99 < 5ms")`.
MATCHER_P(Satisfies, condition, std::string(negation ? "does not satisfy " : "satisfies ") + condition) {
  return detail::explain(check(arg, condition), result_listener);
}

/// For an Agent, or for any agent of a Snapshot: `HasFinding("unknown-packet")`. A code that does not exist throws.
MATCHER_P(HasFinding, code, std::string(negation ? "has no finding " : "has the finding ") + code) {
  return detail::count_finding(arg, code) > 0;
}

/// For an Agent or a Snapshot.
MATCHER(Passed, negation ? "has failed, or is pending" : "has passed") { return arg.passed(); }

/// Gives each test a server, and fails the test unless the server's verdict is a pass. A test may do without agents.
/// The test's child processes get what `gatord-mock run` gives a program.
class ServerTest : public testing::Test {
 protected:
  static constexpr Duration default_timeout = std::chrono::seconds(10);

  explicit ServerTest(Options options = {}) : server_(detail::with_private_sockets(std::move(options))) {}

  ~ServerTest() override { judge(); }

  MockServer& server() { return server_; }

  /// For tests that provoke errors on purpose.
  void allow_failed_agents() { agents_may_fail_ = true; }

  /// For `EXPECT_TRUE(eventually("inferences == 10"))`. It must hold for each agent, those that have left too.
  [[nodiscard]] testing::AssertionResult eventually(std::string_view condition, Duration timeout = default_timeout) {
    return to_assertion(server_.wait_for(condition, timeout));
  }
  [[nodiscard]] testing::AssertionResult agents_left(std::size_t count = 1, Duration timeout = default_timeout) {
    return to_assertion(server_.wait_for_departures(count, timeout));
  }

  /// Stops the server and judges. But a member of the fixture that is Arm NN or a gatord::agent has data still to send.
  /// While one of those is connected, this is left to the destructor.
  void TearDown() override {
    const auto must_go_first = [](const auto& agent) {
      return agent->connected && (!agent->release.empty() || agent->metadata.info == protocol::agent_library_info);
    };
    if (std::ranges::none_of(server_.overview().agents, must_go_first)) judge();
  }

 private:
  void judge() {
    if (std::exchange(judged_, true)) return;
    const Snapshot last = server_.stop();
    if (IsSkipped()) return;
    std::ostringstream reasons;
    for (const Reason& reason : last.verdict.reasons) {
      const bool is_of_agents = reason.agent != 0 || reason.code == Reason::failed_session;
      const bool is_waived = reason.code == Reason::no_agent || (agents_may_fail_ && is_of_agents);
      if (!is_waived) reasons << reason << '\n';
    }
    if (const auto failure = children_.failure(last); failure && !agents_may_fail_) reasons << *failure << '\n';
    if (!reasons.str().empty()) ADD_FAILURE() << reasons.str() << last;
  }

  static testing::AssertionResult to_assertion(const Outcome& outcome) {
    return testing::AssertionResult(outcome.passed) << outcome.explanation;
  }

  MockServer server_;
  ChildEnvironment children_{server_, detail::preload_library};
  bool agents_may_fail_ = false;
  bool judged_ = false;
};

/// The same for real Arm NN, in the test's process or its children. Such tests can run side by side.
class ArmnnTest : public ServerTest {
 protected:
  explicit ArmnnTest(std::string commands = {}) : ServerTest(for_armnn(std::move(commands))) {}

  /// The server is stopped and judged after the fixture's members have gone.
  void TearDown() override {}

 private:
  static Options for_armnn(std::string commands) {
    Options options;
    if (!detail::can_redirect()) options.listen.emplace_back(armnn_address);
    options.commands = std::move(commands);
    return options;
  }
};

}  // namespace gatord::mock
