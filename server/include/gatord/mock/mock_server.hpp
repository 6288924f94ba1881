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
class Server;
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

  /// Begin each conversation as gatord does: stop everything, activate the timeline, and select at 1 ms.
  bool like_gatord = false;

  /// Past this many bytes of finished recordings in the folder, the oldest are deleted.
  std::optional<std::uint64_t> keep_recordings{};

  /// Also listen for Streamline annotations: on the client's two abstract sockets, and on its two loopback ports too.
  bool annotations = false;
  bool annotations_tcp = false;
  /// Of the first of those sockets. Arm's client knows no other, but gatord-sim does.
  std::string annotations_name = "streamline-annotate";

  /// Causes to tolerate, as if the command file began with an ALLOW line for each.
  std::vector<std::string> allow{};

  /// Also listen, for both protocols, on sockets that no other server has. The preload library leads programs there.
  bool private_sockets = false;

  /// For every agent, those of sessions too.
  Labels labels{};

  /// If set, treat agents as gatord does during a capture: activate the timeline, and select at 1 ms. If it has names,
  /// as gatord's --counters takes them, only those counters are selected.
  std::optional<std::vector<std::string>> capture_counters{};
};

struct SessionOptions {
  /// The text of its command file. The server's own file, `allow` and `like_gatord` have no part in a session.
  std::string commands{};
  std::string commands_name = "commands";
  Labels labels{};
  std::vector<std::string> listen{"127.0.0.1:0"};
  std::vector<std::string> allow{};
  bool like_gatord = false;
};

/// One test's share of a server. Its agents are those that come to its address.
struct Session {
  std::string token;
  std::string address;  ///< The first of `SessionOptions::listen`, with the port that the system picked.

  /// For the server's other functions: its agents, and no others.
  [[nodiscard]] Choice agents() const { return {.session = token}; }
};

/// A wait, for a caller that must not block: `look` gives the result, or nothing yet. It is worth looking again only
/// after a change, and at `wake_time`.
template <class Result>
struct [[nodiscard]] Watch {
  std::function<std::optional<Result>()> look;
  std::function<std::chrono::steady_clock::time_point()> wake_time;
};

/// The server, on threads of its own. Any thread may call any function.
///
/// A condition must hold for all chosen agents, those that have left too, and there must be one. Without a choice,
/// every agent is chosen. A line or a condition with bad syntax throws std::invalid_argument.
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

  [[nodiscard]] Snapshot snapshot(const Choice& choice = {}) const;
  /// Far cheaper with many agents: those that are connected may lack their series, jobs and timelines, but for the
  /// number of inferences.
  [[nodiscard]] Snapshot overview(const Choice& choice = {}) const;
  /// One agent's snapshot, or null.
  [[nodiscard]] std::shared_ptr<const Agent> find_agent(AgentId id) const { return snapshot({id}).find(id); }
  /// To take before a test, for `Choice::since`. Every peer that has connected so far has an id up to this one.
  [[nodiscard]] AgentId mark() const;

  /// Carries out one line of a command file. What it sends goes to the chosen agents that are connected.
  [[nodiscard]] Outcome send_to(const Choice& choice, std::string_view line);
  [[nodiscard]] Outcome send(std::string_view line, std::optional<AgentId> agent = {}) {
    return send_to({agent}, line);
  }

  /// Waits for a condition of the kind that EXPECT takes, such as `inferences >= 10`.
  [[nodiscard]] Outcome wait_on(const Choice& choice, std::string_view condition, Duration timeout);
  [[nodiscard]] Outcome wait_for(std::string_view condition, Duration timeout, std::optional<AgentId> agent = {}) {
    return wait_on({agent}, condition, timeout);
  }
  /// Waits for any condition. `description` names it in the explanation.
  [[nodiscard]] Outcome wait_until(const std::function<bool(const Snapshot&)>& condition, Duration timeout,
                                   std::string_view description = "the condition") const;
  /// Wait until that many agents have connected so far, or have left so far.
  [[nodiscard]] Outcome wait_for_agents(std::size_t count, Duration timeout) const;
  [[nodiscard]] Outcome wait_for_departures(std::size_t count, Duration timeout) const;

  /// Judges the chosen agents by the EXPECT and AWAIT lines of a command file, in place of the server's own. It first
  /// waits up to `timeout` for its agents to come and to leave, and longer for an AWAIT.
  [[nodiscard]] Snapshot check(const Choice& choice, std::string_view commands,
                               Duration timeout = std::chrono::seconds(2));

  /// Throws std::runtime_error for a bad address, command file or label, and at `Limits::max_sessions`.
  [[nodiscard]] Session open_session(const SessionOptions& options = {});
  /// Waits up to `timeout` for the session's agents to come and to leave, frees its address, and gives its verdict. Any
  /// function throws std::runtime_error for a token that is not of this server.
  [[nodiscard]] Snapshot close_session(const std::string& token, Duration timeout = std::chrono::seconds(2));

  /// `send`, for an event loop.
  using Wait = Watch<Outcome>;
  [[nodiscard]] Wait begin_wait(std::string_view line, std::optional<AgentId> agent = {});
  /// Calls the function once, at the next change, on one of the server's threads; unless it is destroyed before. It
  /// must not block or call the server. Ask first and look afterwards, and no change is missed.
  void on_next_change(std::weak_ptr<const std::function<void()>> wake) const;

  /// Forgets the agents that have left, and their verdicts, and gives their number. Ids go on counting.
  std::uint64_t reset();
  /// Gives new agents another command file. Throws std::runtime_error for a wrong line, and then keeps the old one.
  void set_commands(std::string_view commands, std::string_view name = "commands");

  /// Frees the addresses, and goes on reading the agents that are connected.
  void stop_accepting();
  /// Stops listening, takes in what has arrived, closes every connection and flushes the recordings.
  /// An Arm NN application that is still running gets the finding cut-by-server, and goes on unheard.
  Snapshot stop();

 private:
  friend class ChildEnvironment;

  std::unique_ptr<net::Server> server_;
};

/// Reads a recording as if its agent had connected and left. Throws std::runtime_error if the file is no recording,
/// or several that were joined.
Agent read_recording(const std::string& path, const Limits& limits = {});

/// Judges a condition of the kind that EXPECT takes. Throws std::invalid_argument for bad syntax.
[[nodiscard]] Outcome check(const Agent& agent, std::string_view condition);
/// The same for each agent that can have its subject. There must be one.
[[nodiscard]] Outcome check(const Snapshot& snapshot, std::string_view condition);

}  // namespace gatord::mock
