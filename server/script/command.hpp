#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "gatord/protocol/bytes.hpp"
#include "gatord/protocol/directory.hpp"
#include "gatord/protocol/packet.hpp"
#include "gatord/protocol/selection.hpp"
#include "server/script/conditions/condition.hpp"
#include "support/text/units.hpp"

namespace gatord::script {

using support::Duration;

/// A UID, or the name or glob of counters or categories.
using Target = std::variant<protocol::Uid, std::string>;

struct SendEmpty {
  protocol::PacketKind kind;
};
struct SelectPeriodic {
  std::uint32_t period_us;
  std::vector<Target> targets;
};
struct SelectJob {
  std::uint64_t object_id;
  std::vector<Target> targets;
};
struct Wait {
  Duration duration;
};
struct Await {
  Condition condition;
  Duration within;
};
struct Expect {
  Condition condition;
};
struct Acknowledge {
  std::optional<Duration> delay;  ///< None for never.
};
struct Stall {
  Duration duration;
};
struct SendBytes {
  protocol::Buffer bytes;
};
struct Disconnect {};
struct Warmup {
  std::uint32_t inferences;
};

using Command = std::variant<SendEmpty, SelectPeriodic, SelectJob, Wait, Await, Expect, Acknowledge, Stall, SendBytes,
                             Disconnect, Warmup>;

struct Line {
  std::size_t number = 0;
  std::string text;
  Command command;
  std::size_t section = 0;

  /// Whether it makes the server misbehave on purpose. Such a line must be reached.
  [[nodiscard]] bool is_fault() const {
    return std::holds_alternative<Stall>(command) || std::holds_alternative<SendBytes>(command) ||
           std::holds_alternative<Disconnect>(command);
  }
  /// Whether the verdict needs an agent for it.
  [[nodiscard]] bool is_check() const { return condition() != nullptr || is_fault(); }
  /// Null unless this is an EXPECT or an AWAIT.
  [[nodiscard]] const Condition* condition() const {
    if (const auto* await = std::get_if<Await>(&command)) return &await->condition;
    const auto* expect = std::get_if<Expect>(&command);
    return expect != nullptr ? &expect->condition : nullptr;
  }
};

/// The lines from one AGENT to the next, and what they set for their agents wherever they stand.
struct Section {
  std::size_t number = 0;  ///< These three are of the AGENT line.
  std::string text;
  std::string pattern;
  std::optional<Acknowledge> acknowledgement;
  std::optional<std::uint32_t> warmup;
  std::vector<std::string> allowed;
  bool selects = false;        ///< It has a SET.
  bool counts_agents = false;  ///< It has an `EXPECT agents`, which says how many must come.
};

struct Script {
  std::vector<Section> sections{1};  ///< The first has the lines before any AGENT, which are for every agent.
  std::vector<Line> lines;           ///< Without AGENT, ACK, WARMUP and ALLOW.
  std::uint32_t longest_warmup = 0;
  bool like_gatord = false;
  /// As under GatordMock's command line: nothing is selected by default, and a name without a match is passed over.
  bool lenient = false;
  std::vector<std::string> warnings;  ///< About lines that were passed over.
};

}  // namespace gatord::script
