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
  bool lacks_unit = false;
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

  /// Null unless this is an EXPECT or an AWAIT.
  [[nodiscard]] const Condition* condition() const {
    if (const auto* await = std::get_if<Await>(&command)) return &await->condition;
    const auto* expect = std::get_if<Expect>(&command);
    return expect != nullptr ? &expect->condition : nullptr;
  }
};

struct Script {
  std::vector<Line> lines;  ///< Without ACK and WARMUP, which hold for the whole file.
  Acknowledge acknowledgement{Duration::zero()};
  std::uint32_t warmup = 0;
  std::uint32_t longest_warmup = 0;  ///< Single conditions can have their own.
  bool selects_by_default = true;
  bool like_gatord = false;
  bool has_two_protocols = false;     ///< Agents of both may come.
  bool lenient = false;               ///< A name that matches nothing is passed over.
  std::vector<std::string> warnings;  ///< About lines that were passed over, or are probably mistakes.

  /// Whether a periodic selection is sent without waiting for anything that the application does.
  [[nodiscard]] bool selects_at_start() const {
    if (selects_by_default) return true;
    for (const Line& line : lines) {
      if (std::holds_alternative<SelectPeriodic>(line.command)) return true;
      if (std::holds_alternative<Await>(line.command)) break;
    }
    return false;
  }
};

}  // namespace gatord::script
