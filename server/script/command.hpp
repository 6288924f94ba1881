#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "gatord/protocol/bytes.hpp"
#include "gatord/protocol/directory.hpp"
#include "gatord/protocol/packet.hpp"
#include "gatord/protocol/selection.hpp"
#include "server/script/conditions/condition.hpp"
#include "server/script/conditions/role.hpp"
#include "support/text/units.hpp"

namespace gatord::script {

using support::Duration;

enum class Syntax : std::uint8_t {
  strict,      ///< Any letter case. A bad line is an error.
  gatordmock,  ///< Upper case only. Words after a command are ignored, and a bad line is passed over, unless it is a
               ///< check.
};

/// What a SET or a JOB selects: UIDs, and names or globs of counters or categories. One line can have millions, so each
/// takes only four bytes besides its text.
class Targets {
 public:
  void add_uid(protocol::Uid uid) { entries_.push_back(uid); }
  void add_name(std::string_view name) {
    entries_.push_back(first_name_entry + static_cast<std::uint32_t>(name.size()));
    names_ += name;
    has_names_ = true;
  }

  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  [[nodiscard]] bool empty() const { return entries_.empty(); }
  [[nodiscard]] bool has_names() const { return has_names_; }

  /// In the order in which they were added.
  template <class OnUid, class OnName>
  void for_each(OnUid on_uid, OnName on_name) const {
    std::string_view rest = names_;
    for (const std::uint32_t entry : entries_) {
      if (entry < first_name_entry) {
        on_uid(static_cast<protocol::Uid>(entry));
      } else {
        const std::size_t length = entry - first_name_entry;
        on_name(rest.substr(0, length));
        rest.remove_prefix(length);
      }
    }
  }

 private:
  static constexpr std::uint32_t first_name_entry = protocol::uid_space;

  std::vector<std::uint32_t> entries_;  ///< A UID, or `first_name_entry` plus the length of the next name.
  std::string names_;
  bool has_names_ = false;
};

struct SendEmpty {
  protocol::PacketKind kind;
};
struct SelectPeriodic {
  std::uint32_t period_us;
  Targets targets;
};
struct SelectJob {
  std::uint64_t object_id;
  Targets targets;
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

/// What is known of a line without parsing it again.
struct Outline {
  enum class Verb : std::uint8_t { set, wait, await, expect, fault, other };

  std::uint32_t number = 0;
  std::uint32_t section = 0;
  std::uint32_t offset = 0;  ///< These two place the line in the file's text.
  std::uint32_t length = 0;
  std::uint16_t warmup = 0;  ///< For a condition that has none of its own.
  Verb verb = Verb::other;
  bool has_names : 1 = false;  ///< It is a SET or a JOB that needs the agent's directory.
  Role::Set roles : 7 = 0;     ///< Those of the agents that have a use for it.

  /// Whether it makes the server misbehave on purpose. Such a line must be reached.
  [[nodiscard]] bool is_fault() const { return verb == Verb::fault; }
  [[nodiscard]] bool has_condition() const { return verb == Verb::await || verb == Verb::expect; }
  /// Whether the verdict needs an agent for it.
  [[nodiscard]] bool is_check() const { return has_condition() || is_fault(); }
};

/// All of an outline that follows from the command itself.
Outline outline_of(const Command& command);
/// Null unless the command is an EXPECT or an AWAIT.
const Condition* condition_of(const Command& command);

struct Line : Outline {
  std::string_view text;  ///< Valid while the file's Lines are.
  Command command;

  [[nodiscard]] const Condition* condition() const { return condition_of(command); }
};

/// The lines of a command file. A parsed line takes some 600 bytes, so only the text and the outlines are kept, and
/// each access to a Line parses it again. Code that passes over all lines should go by `outlines`.
class Lines {
 public:
  Lines() = default;
  /// Each outline must be that of a line which parses in that syntax.
  Lines(std::shared_ptr<const std::string> text, Syntax syntax, std::deque<Outline> outlines)
      : text_(std::move(text)), syntax_(syntax), outlines_(std::move(outlines)) {}
  /// A single line that has no text.
  explicit Lines(Command command);

  [[nodiscard]] const std::deque<Outline>& outlines() const { return outlines_; }
  [[nodiscard]] std::string_view text_of(const Outline& outline) const;
  [[nodiscard]] Line parse(const Outline& outline) const;

  [[nodiscard]] std::size_t size() const { return outlines_.size(); }
  [[nodiscard]] bool empty() const { return outlines_.empty(); }
  Line operator[](std::size_t index) const { return parse(outlines_[index]); }

 private:
  std::shared_ptr<const std::string> text_;
  Syntax syntax_ = Syntax::strict;
  std::deque<Outline> outlines_;
  std::shared_ptr<const Command> only_command_;  ///< In place of the text.
};

/// The lines from one AGENT to the next, and what they set for their agents wherever they stand.
struct Section {
  std::string_view text;  ///< These three are of the AGENT line. The text is valid while the file's Lines are.
  std::string pattern;
  std::uint32_t number = 0;
  bool selects = false;        ///< It has a SET.
  bool counts_agents = false;  ///< It has an `EXPECT agents`, which says how many must come.
  std::optional<std::uint32_t> warmup;
  std::optional<Acknowledge> acknowledgement;
  std::vector<std::string> allowed;  ///< Without repeats.
};

struct Script {
  /// The first has the lines before any AGENT, which are for every agent.
  std::deque<Section> sections = std::deque<Section>(1);
  Lines lines;  ///< Without AGENT, ACK, WARMUP and ALLOW.
  std::uint32_t longest_warmup = 0;
  bool like_gatord = false;
  /// For a capture in place of gatord's; see mock::Options.
  std::optional<std::vector<std::string>> capture_counters{};

  [[nodiscard]] bool captures_as_gatord() const { return like_gatord || capture_counters; }
  /// Whether it has a condition, a fault or a section.
  [[nodiscard]] bool has_checks() const {
    return sections.size() > 1 || std::ranges::any_of(lines.outlines(), &Outline::is_check);
  }

  bool is_of_session = false;  ///< Its lines on the whole run count only in that session's verdict.
  /// As under GatordMock's command line: nothing is selected by default, and a name without a match is passed over.
  bool lenient = false;
  std::vector<std::string> warnings;  ///< About the first lines that were passed over, and the number of the rest.
};

}  // namespace gatord::script
