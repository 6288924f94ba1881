#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "gatord/mock/snapshot.hpp"
#include "gatord/protocol/bytes.hpp"
#include "gatord/protocol/directory.hpp"
#include "server/model/agent_model.hpp"
#include "server/script/command.hpp"
#include "server/script/judge.hpp"
#include "server/script/names.hpp"
#include "server/script/plan.hpp"
#include "support/error.hpp"
#include "support/text/units.hpp"

namespace gatord::script {

using Time = support::Clock::time_point;

/// What a connection is to do, in the order of the members.
struct Actions {
  bool acknowledge = false;
  std::vector<protocol::Buffer> writes;  ///< Each in one piece: Arm NN aborts on half a packet.
  std::optional<Duration> stall;         ///< Takes the place of one that is in force.
  bool disconnect = false;
};

/// Whether the command names counters, and the agent has not said yet what it has.
bool lacks_directory(const Command& command, const model::AgentModel& model);

/// Adds what a command asks of the connection. Fails if a name matched nothing; the other names still count.
support::Failure perform(const Command& command, const model::AgentModel& model, Actions& actions);

/// Runs a command file for one agent, from its metadata on. It has no socket and no clock: it is told the time, and
/// answers with actions.
class Runner {
 public:
  /// How long the first line waits for the default selection, which needs the directory.
  static constexpr Duration directory_timeout = std::chrono::seconds(1);
  /// After this many writes or bytes, `advance` leaves the next lines to its next call, and asks for that at once.
  static constexpr std::size_t most_writes_at_once = 1024;
  static constexpr std::size_t most_bytes_at_once = 256U << 10;

  Runner(const Script& script, const model::AgentModel& model, mock::AgentId agent)
      : script_(script),
        plan_(script, model.metadata() != nullptr ? *model.metadata() : protocol::Metadata(), model.speaks()),
        model_(model),
        agent_(agent) {}

  [[nodiscard]] const Plan& plan() const { return plan_; }

  /// Call it when data has come, and at `wake_time`.
  Actions advance(Time now);
  [[nodiscard]] std::optional<Time> wake_time() const { return wake_; }

  /// Gives the agent, which is connected, the results so far and the first `most_listed` conditions that are still
  /// pending.
  void describe(mock::Agent& agent, std::size_t most_listed) const;
  /// Gives the agent, which has left, the results of all lines and a list of those that were never reached. The runner
  /// keeps no results after this.
  void finish(mock::Agent& agent);

  /// Names that a lenient script passed over since the last call.
  std::vector<std::string> take_warnings() { return std::exchange(warnings_, {}); }

 private:
  /// Those that are done, and the one that is under way.
  [[nodiscard]] std::size_t lines_reached() const { return next_line_ + (step_began_ && running_lines_ ? 1 : 0); }
  /// A snapshot with its judge. The AWAIT lines of one call of `advance` share it.
  struct Observation;

  /// Says whether the acknowledgement is sent, or will never be.
  bool acknowledge(Time now, Actions& actions);
  /// What comes between the acknowledgement and the first line. Says whether that line may run.
  bool open_conversation(Time now, Actions& actions);
  void select_by_default(Actions& actions);
  void run_lines(Time now, Actions& actions);
  /// These two say whether the line is done.
  bool run(const Line& line, Time now, Actions& actions, std::optional<Observation>& observation);
  bool await(const Line& line, const Await& command, Time now, std::optional<Observation>& observation);
  /// The one for the agent's current directory.
  TargetResolver& resolver();
  /// Adds the results of a line that sends or pauses, and that the agent did not stay for.
  void judge_unreached(const Outline& outline);
  [[nodiscard]] bool is_pending(std::size_t index) const;
  /// Whether the current step has lasted that long. If not, asks to be woken when it has.
  bool has_lasted(Duration duration, Time now);

  const Script& script_;
  Plan plan_;
  const model::AgentModel& model_;
  mock::AgentId agent_;
  std::size_t next_line_ = 0;
  std::unique_ptr<const Line> current_line_;  ///< The line at `next_line_`, once it is parsed.
  std::unique_ptr<TargetResolver> resolver_;
  bool acknowledged_ = false;
  bool started_ = false;
  bool running_lines_ = false;
  std::optional<Time> step_began_;
  std::optional<Time> wake_;
  Time next_check_{};
  std::uint64_t bytes_at_last_check_ = 0;
  std::shared_ptr<const protocol::Directory> selected_from_;
  std::uint64_t directories_answered_ = 0;
  std::vector<mock::Expectation> results_;
  std::vector<std::string> warnings_;
};

}  // namespace gatord::script
