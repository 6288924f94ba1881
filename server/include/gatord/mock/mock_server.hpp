#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gatord/mock/limits.hpp"
#include "gatord/mock/snapshot.hpp"
#include "gatord/protocol/packet.hpp"
#include "gatord/protocol/problem.hpp"

namespace gatord::net {
class Monitor;
}

namespace gatord::mock {

using Duration = std::chrono::nanoseconds;

/// Where Arm NN looks for a server.
inline constexpr const char* armnn_address = protocol::armnn_address;

struct Options {
  /// `HOST:PORT` (port 0 picks a free one), `@NAME` or `unix:PATH`.
  std::vector<std::string> listen{"127.0.0.1:0"};

  /// The text of a command file, which runs once for each agent, and its name in messages.
  std::string commands;
  std::string commands_name = "commands";
  /// Read the commands as GatordMock does, and send nothing but what they say.
  bool gatordmock_syntax = false;

  /// A folder for one recording per agent. It is made if need be.
  std::string record_directory;

  Limits limits;

  /// How many points `Series::history` may have.
  std::size_t history_points = 0;

  /// Called on the server's threads, one call at a time, so it must not block or call the server. What it throws is
  /// ignored.
  std::function<void(protocol::Severity, const std::string&)> log;

  /// Has no effect.
  net::Monitor* monitor = nullptr;

  /// Begin each conversation as gatord does: stop everything, activate the timeline, and select at 1 ms.
  bool like_gatord = false;

  /// Past this many bytes of finished recordings in the folder, the oldest are deleted.
  std::optional<std::uint64_t> keep_recordings{};

  /// Also listen for Streamline annotations: on the client's two abstract sockets, and on its two loopback ports too.
  bool annotations = false;
  bool annotations_tcp = false;
  /// Of the first of those sockets. Arm's client knows no other, but gatord-sim does.
  std::string annotations_name = "streamline-annotate";
};

/// Whether something worked, and if not, why.
struct Outcome {
  bool passed = false;
  std::string explanation;

  explicit operator bool() const { return passed; }
};

std::ostream& operator<<(std::ostream& out, const Outcome& outcome);

/// The server, on threads of its own. Any thread may call any function.
class MockServer {
 public:
  /// Listens before it returns. Throws std::runtime_error for a bad address, command file, folder or limit.
  explicit MockServer(Options options = {});
  MockServer(const MockServer&) = delete;
  MockServer& operator=(const MockServer&) = delete;
  ~MockServer();

  /// In the order of `Options::listen`, with the ports that the system picked.
  [[nodiscard]] const std::vector<std::string>& addresses() const;
  [[nodiscard]] const std::string& address() const { return addresses().front(); }
  /// The first TCP port, or 0.
  [[nodiscard]] std::uint16_t port() const;

  [[nodiscard]] Snapshot snapshot() const;
  /// Far cheaper with many agents: those that are connected may lack their series, jobs and timelines, but for the
  /// number of inferences.
  [[nodiscard]] Snapshot overview() const;
  /// One agent's snapshot, or null.
  [[nodiscard]] std::shared_ptr<const Agent> find_agent(AgentId id) const;

  /// Carries out one line of a command file, for one agent or for all that are connected.
  /// EXPECT and AWAIT fall back on the agent that left last. Throws std::invalid_argument for a line with bad syntax.
  [[nodiscard]] Outcome send(std::string_view line, std::optional<AgentId> agent = {});

  /// `send` in steps, for callers that must not block: call the function until it gives an outcome.
  using Pending = std::function<std::optional<Outcome>()>;
  [[nodiscard]] Pending begin(std::string_view line, std::optional<AgentId> agent = {});

  /// `begin`, for an event loop. It is worth looking again only after a change, and at `wake_time`.
  struct Wait {
    Pending look;
    std::function<std::chrono::steady_clock::time_point()> wake_time;
  };
  [[nodiscard]] Wait begin_wait(std::string_view line, std::optional<AgentId> agent = {});
  /// Calls the function once, at the next change, on one of the server's threads; unless it is destroyed before. It
  /// must not block or call the server. Ask first and look afterwards, and no change is missed.
  void on_next_change(std::weak_ptr<const std::function<void()>> wake) const;

  /// Waits for a condition of the kind that EXPECT takes, such as `inferences >= 10`.
  [[nodiscard]] Outcome wait_for(std::string_view condition, Duration timeout, std::optional<AgentId> agent = {});

  /// Waits for any condition. `description` names it in the explanation.
  [[nodiscard]] Outcome wait_until(const std::function<bool(const Snapshot&)>& condition, Duration timeout,
                                   std::string_view description = "the condition") const;

  /// Wait until that many agents have connected so far, or have left so far.
  [[nodiscard]] Outcome wait_for_agents(std::size_t count, Duration timeout) const;
  [[nodiscard]] Outcome wait_for_departures(std::size_t count, Duration timeout) const;

  // For a server that several tests share. A condition must hold for all chosen agents, those that have left too, and
  // there must be one. A choice of at most an id acts as the functions above do.

  /// 0 if there has been none.
  [[nodiscard]] AgentId latest_agent() const;
  /// The same, to take before a test, for `Choice::since`. Lost agents have no id, so this also notes that those so far
  /// came before the test.
  [[nodiscard]] AgentId mark() const;
  [[nodiscard]] Snapshot snapshot(const Choice& choice) const;
  [[nodiscard]] Snapshot overview(const Choice& choice) const;
  [[nodiscard]] Outcome send_to(const Choice& choice, std::string_view line);
  [[nodiscard]] Wait begin_wait_on(const Choice& choice, std::string_view line);
  [[nodiscard]] Wait begin_wait_on(const Choice& choice, std::string_view condition, Duration timeout);
  [[nodiscard]] Outcome wait_on(const Choice& choice, std::string_view condition, Duration timeout);

  /// Judges the chosen agents by the EXPECT and AWAIT lines of a command file, in place of the server's own. It first
  /// waits up to `timeout` for an agent to come and for all to leave, and longer for an AWAIT. The result has
  /// `passed()` only if every chosen agent was judged. Throws std::invalid_argument for a wrong line.
  [[nodiscard]] Snapshot check(const Choice& choice, std::string_view commands,
                               Duration timeout = std::chrono::seconds(2));
  struct Check {
    std::function<std::optional<Snapshot>()> look;
    std::function<std::chrono::steady_clock::time_point()> wake_time;
  };
  [[nodiscard]] Check begin_check(const Choice& choice, std::string_view commands, std::string_view name,
                                  Duration timeout);

  /// Forgets the agents that have left, and their verdicts, and gives their number. Ids go on counting.
  std::uint64_t reset();
  /// Gives new agents another command file. Throws std::runtime_error for a wrong line, and then keeps the old one.
  void set_commands(std::string_view commands, std::string_view name = "commands");

  /// Frees the addresses, and goes on reading the agents that are connected.
  void stop_accepting();
  /// After `stop_accepting`: whether all have left.
  [[nodiscard]] bool is_deserted() const;

  /// Stops listening, takes in what has arrived, closes every connection and flushes the recordings.
  /// A real Arm NN application that is still running aborts on that.
  Snapshot stop();

  /// For a process that has run out of memory: writes what waits to be recorded. The process must end afterwards.
  void salvage_recordings();

 private:
  friend class net::Monitor;
  MockServer(Options options, net::Monitor* monitor);

  class Impl;
  std::unique_ptr<Impl> impl_;
};

/// Reads a recording as if its agent had connected and left. Throws std::runtime_error if the file is no recording,
/// or several that were joined.
Agent read_recording(const std::string& path, const Limits& limits = {});

/// Judges a condition of the kind that EXPECT takes. Throws std::invalid_argument for bad syntax.
Outcome check(const Agent& agent, std::string_view condition);
/// The same for each agent that can have its subject. There must be one.
Outcome check(const Snapshot& snapshot, std::string_view condition);

}  // namespace gatord::mock
