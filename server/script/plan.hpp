#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "gatord/mock/snapshot.hpp"
#include "gatord/protocol/metadata.hpp"
#include "server/script/command.hpp"

namespace gatord::script {

/// A name or a glob, with `_` for each character that the name of a recording would not keep.
std::string as_in_file_name(std::string_view name);

/// Whether the name after AGENT means that agent: by its process, or by its SDK.
bool names_agent(std::string_view pattern, const protocol::Metadata& metadata, mock::Protocol speaks);

/// What a command file has for one agent. Where its sections disagree, the last one holds.
class Plan {
 public:
  Plan(const Script& script, const protocol::Metadata& metadata, mock::Protocol speaks,
       mock::Captured captured = mock::Captured::no);

  [[nodiscard]] bool is_in(std::size_t section) const { return sections_[section]; }
  /// Whether the line is in one of its sections, and its protocol has a use for it.
  [[nodiscard]] bool has(const Outline& line) const;
  /// How many of the file's EXPECT and AWAIT lines it has.
  [[nodiscard]] std::size_t count_conditions(const Script& script) const;
  [[nodiscard]] bool allows(std::string_view code) const { return allowed_.contains(code); }
  [[nodiscard]] const Acknowledge& acknowledgement() const { return acknowledgement_; }
  [[nodiscard]] std::uint32_t warmup() const { return warmup_; }
  [[nodiscard]] bool selects_by_default() const { return selects_by_default_; }

 private:
  Role::Set role_;
  std::vector<bool> sections_;
  std::set<std::string_view> allowed_;
  Acknowledge acknowledgement_{Duration::zero()};
  std::uint32_t warmup_ = 0;
  bool selects_by_default_;
};

/// Whether the file makes the server misbehave towards any agent, a late acknowledgement included.
bool injects_fault(const Script& script);

/// Whether Arm NN in that program gets a periodic selection without waiting for anything that it does.
bool selects_at_start(const Script& script, const std::string& program);

}  // namespace gatord::script
