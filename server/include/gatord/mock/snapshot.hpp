#pragma once

// What the server knows at one moment, as plain values. A snapshot never changes, and any thread may read it.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gatord/mock/figures.hpp"
#include "gatord/protocol/bytes.hpp"
#include "gatord/protocol/directory.hpp"
#include "gatord/protocol/metadata.hpp"
#include "gatord/protocol/problem.hpp"
#include "gatord/protocol/selection.hpp"

namespace gatord::mock {

/// Agents count from 1, in the order of their handshakes. A lost agent has an id too.
using AgentId = std::uint64_t;

/// What tells one run from another, such as {"board", "a"}. The key `peer` has the IP address of a TCP peer.
using Labels = std::map<std::string, std::string>;

/// By thread id, as far as the system had a name while the thread was sending.
using ThreadNames = std::map<std::uint64_t, std::string>;

/// The last two come only from files: the JSON of Arm NN's profiler, and the counters of a capture of gatord.
enum class Protocol : std::uint8_t { pipe, annotate, profiler, apc };
constexpr std::string_view name_of(Protocol protocol) {
  return std::array{"pipe", "annotate", "profiler", "apc"}.at(static_cast<std::size_t>(protocol));
}

/// The name of an annotating process that the system could not be asked about.
inline constexpr const char* unnamed_process = "unknown";

/// A capture of gatord keeps only the timeline of a pipe agent. Its counters, if there are any, are another agent's.
enum class Captured : std::uint8_t { no, with_counters, without_counters };

/// The first occurrence of a problem with a code and a field, and how often it came.
struct Finding {
  protocol::Problem problem;
  std::uint64_t packet_offset = 0;
  std::uint64_t count = 1;

  [[nodiscard]] const protocol::CodeInfo& info() const { return protocol::info_of(problem.code); }
  [[nodiscard]] std::string message() const;
};

/// Figures that are known to be incomplete or meaningless. `Agent::trust` says whether a figure is among them.
struct Gap {
  enum class Figures : std::uint8_t {
    counters,
    counter_totals,  ///< With their rates.
    inferences,
    inference_times,  ///< They are given as 0.
    layers,
    layer_list,  ///< The layers that are listed are whole, but others are missing.
    spans,
    jobs,
    markers,
    counter_units,   ///< With their classes.
    counter_values,  ///< Any that is made of several samples.
    counter_sums,    ///< Totals, rates and means.
    layer_times,     ///< With their shares.
    span_times,      ///< They are given as 0, and so are the next.
    own_times,
    span_parents,
    span_threads,
    span_lanes,
    counter_samples,  ///< Their sizes and their period, but not their total.
    job_times,
    gpu_times,  ///< The times and shares of layers whose work was only queued.
  };
  /// A name, and a counter's category. A counter without a name stands for its whole category.
  using Item = std::pair<std::string, std::string>;

  Figures figures{};
  std::string reason;
  std::set<Item> items{};  ///< If there are none, it concerns all.

  /// The figures, in words.
  [[nodiscard]] std::string subject() const;
};

std::string_view name_of(Gap::Figures figures);

/// Whether a figure can be relied on.
struct [[nodiscard]] Trust {
  std::string_view doubt;  ///< Why not. It lasts as long as the agent does.

  explicit operator bool() const { return doubt.empty(); }
};

/// What gatord 9.7 would do with an agent.
struct GatordVerdict {
  /// Data that it would lose without a word. The first case of each code is kept.
  struct Loss {
    std::string code;
    std::string message;
  };
  bool accepts = false;      ///< False if it would drop the agent, or wait for ever.
  std::uint64_t offset = 0;  ///< Of the packet at which it would.
  std::string reason = "there is no stream metadata";
  std::vector<Loss> losses;

  [[nodiscard]] bool has_loss(std::string_view code) const { return std::ranges::count(losses, code, &Loss::code) > 0; }
  void add_loss(std::string_view code, std::string message) {
    if (!has_loss(code)) losses.push_back({std::string(code), std::move(message)});
  }
};

/// A line of the command file that has not had its turn.
struct UnreachedLine {
  std::size_t line = 0;
  std::string text;
};

/// The judgement of one line of a command file.
struct Expectation {
  AgentId agent = 0;  ///< 0 if no agent came.
  std::size_t line = 0;
  std::string text;
  bool passed = false;
  std::string expected;
  std::string seen;
  bool lacks_subject = false;  ///< It failed because the agent has no counter or span of that name.
};

enum class State : std::uint8_t { passed, failed, pending };
std::string_view name_of(State state);

/// Why a verdict is not a pass.
struct Reason {
  std::string code;   ///< That of a finding, or one of those below.
  AgentId agent = 0;  ///< 0 if it concerns the whole run.
  std::string message;
  State state = State::failed;

  static constexpr const char* expectation = "expectation";
  static constexpr const char* gatord_drops = "gatord-drops";
  static constexpr const char* lost_agent = "lost-agent";
  static constexpr const char* no_agent = "no-agent";
  static constexpr const char* missing_agent = "missing-agent";
  static constexpr const char* dropped_agent = "dropped-agent";
  static constexpr const char* run_failed = "run-failed";
  static constexpr const char* failed_session = "failed-session";
  static constexpr const char* open_expectation = "open-expectation";
  static constexpr const char* open_fault = "open-fault";
  static constexpr const char* under_way = "under-way";
};

struct Verdict {
  State state = State::pending;
  std::vector<Reason> reasons{};  ///< The first 100 of each code, failures first.

  [[nodiscard]] bool passed() const { return state == State::passed; }
};

/// Whether something worked, and if not, why.
struct [[nodiscard]] Outcome {
  bool passed = false;
  std::string explanation;

  explicit operator bool() const { return passed; }
};

struct Agent {
  AgentId id = 0;
  std::string source;     ///< The peer's address, or the file's name.
  std::string recording;  ///< The path, if the server records.
  bool connected = false;

  protocol::ByteOrder byte_order = protocol::ByteOrder::little;
  protocol::Metadata metadata;
  std::string release;  ///< Of Arm NN. Empty for other agents.
  std::string dialect;
  bool has_directory = false;
  std::shared_ptr<const protocol::Directory> directory = std::make_shared<protocol::Directory>();
  std::optional<protocol::PeriodicSelection> selection;  ///< The last one that the agent echoed.

  std::uint64_t bytes = 0;
  std::uint64_t packets = 0;
  std::uint64_t capture_count = 0;
  std::vector<Series> series;  ///< Those that were sampled, by UID.
  Jobs jobs;
  Timeline timeline;

  std::vector<Finding> findings;
  /// For each code that is an error or has lost data: its first finding, with the count of all. None is ever dropped.
  std::vector<Finding> faults;
  std::uint64_t findings_dropped = 0;
  std::uint64_t errors = 0;  ///< These two count repeats and dropped findings too.
  std::uint64_t warnings = 0;
  std::vector<Expectation> expectations;
  std::vector<UnreachedLine> unreached;
  std::vector<Gap> gaps;
  std::vector<std::pair<protocol::Code, std::uint64_t>> finding_counts;  ///< With dropped findings.
  GatordVerdict gatord;
  std::uint32_t warmup = 0;  ///< For conditions that have no WARMUP of their own.
  Protocol speaks = Protocol::pipe;
  Annotations annotations{};
  std::uint64_t pending_count = 0;       ///< The conditions that are still to be judged.
  std::vector<UnreachedLine> pending{};  ///< The first of them. An overview may lack these.
  std::uint64_t pending_faults = 0;      ///< The lines with STALL, SEND or DISCONNECT that are still to be reached.
  std::vector<std::string> allowed{};    ///< The causes that came, and that the command file tolerates.
  Verdict verdict{};
  std::shared_ptr<const Preparation> preparation{};  ///< Null unless the preload library or a profile has it.
  Labels labels{};
  ThreadNames thread_names{};
  Captured captured = Captured::no;
  std::vector<std::string> remarks{};  ///< What its reader has to say, such as what it passed over.
  std::string session{};               ///< Its token, if it came to a session.

  [[nodiscard]] bool passed() const { return verdict.passed(); }
  /// False where the source has no place for any, so that their lack says nothing.
  [[nodiscard]] bool has_own_counters() const { return speaks != Protocol::profiler && captured == Captured::no; }
  /// How often a finding came. Throws std::invalid_argument if no finding has that code.
  [[nodiscard]] std::uint64_t count_finding(std::string_view code) const;

  /// These give null if there is none.
  [[nodiscard]] const Series* find_series(std::string_view name, std::uint32_t core = 0) const;
  [[nodiscard]] const Timing* find_layer(std::string_view name) const;
  [[nodiscard]] const Finding* find_finding(std::string_view code) const;

  /// For the counter, layer or span of that name. Without a name, only doubts about all of them count.
  Trust trust(Gap::Figures figures, std::optional<std::string_view> name = {}, std::string_view category = {}) const;
};

/// Some of a server's agents: those that fit all that is given.
struct Choice {
  std::optional<AgentId> agent{};
  std::optional<AgentId> since{};        ///< Those that came after this one; see MockServer::mark.
  std::vector<std::uint32_t> pids{};     ///< Any of these.
  std::optional<std::string> process{};  ///< A name, or a glob with `*` and `?`.
  std::optional<std::string> session{};  ///< Its token. The rest then chooses among its agents.
  Labels where{};                        ///< All of these.

  /// Whether more than an id and a session is given.
  [[nodiscard]] bool filters() const { return since || !pids.empty() || process || !where.empty(); }
  /// Such as "since agent 3, with pid 7". It does not name the session.
  [[nodiscard]] std::string text() const;
};

/// A peer that never became an agent.
struct Rejection {
  std::string peer;
  std::string reason;
  bool was_agent = false;  ///< It spoke the protocol, so its data is missing from the verdict.
  AgentId id = 0;          ///< Only if it was an agent.
  bool is_allowed = false;
};

/// The most that any one process of a supervised program had resident.
struct ProgramMemory {
  std::uint64_t bytes = 0;
  bool is_lower_bound = false;  ///< The children of some process could not be measured.

  void include(const ProgramMemory& other) {
    bytes = std::max(bytes, other.bytes);
    is_lower_bound = is_lower_bound || other.is_lower_bound;
  }
};

struct Snapshot {
  std::vector<std::shared_ptr<const Agent>> agents;  ///< By id.
  std::uint64_t agents_dropped = 0;                  ///< Left too long ago to be kept.
  std::uint64_t failed_agents_dropped = 0;
  std::uint64_t rejected = 0;
  std::vector<Rejection> recent_rejections;
  std::vector<Expectation> unjudged;  ///< The command file's lines, failed, for which no agent came.
  std::uint64_t bytes = 0;            ///< From all agents, dropped ones too.
  std::uint64_t failed_recordings = 0;
  std::uint64_t agents_lost = 0;            ///< Rejected peers that were agents.
  std::vector<Expectation> agent_counts{};  ///< The lines with `EXPECT agents` or `EXPECT program`.
  Verdict verdict{};
  std::optional<ProgramMemory> program_memory{};

  [[nodiscard]] bool passed() const { return verdict.passed(); }

  [[nodiscard]] std::size_t connected() const;
  [[nodiscard]] std::uint64_t left() const { return agents_dropped + agents.size() - connected(); }

  /// Null if there is none.
  [[nodiscard]] std::shared_ptr<const Agent> find(AgentId id) const;
  /// Throws std::out_of_range if there is none.
  [[nodiscard]] const Agent& agent(AgentId id = 1) const;
};

/// A few lines on each agent, for the messages of failed tests.
std::ostream& operator<<(std::ostream& out, const Agent& agent);
std::ostream& operator<<(std::ostream& out, const Snapshot& snapshot);
std::ostream& operator<<(std::ostream& out, const Reason& reason);
std::ostream& operator<<(std::ostream& out, const Outcome& outcome);

}  // namespace gatord::mock
