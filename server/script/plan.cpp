#include "server/script/plan.hpp"

#include <algorithm>
#include <cctype>

#include "server/script/names.hpp"

namespace gatord::script {
namespace {

/// For an agent of those sections.
bool selects_before_waiting(const Script& script, const std::vector<bool>& sections) {
  bool has_waited = false;
  for (const Outline& line : script.lines.outlines()) {
    if (!sections[line.section]) continue;
    if (line.verb == Outline::Verb::set) return !has_waited;
    if (line.verb == Outline::Verb::await) has_waited = true;
  }
  return !script.lenient;
}

}  // namespace

std::string as_in_file_name(std::string_view name) {
  std::string plain(name);
  const auto is_replaced = [](unsigned char c) { return std::isalnum(c) == 0 && c != '-' && c != '*' && c != '?'; };
  std::ranges::replace_if(plain, is_replaced, '_');
  return plain;
}

bool names_agent(std::string_view pattern, const protocol::Metadata& metadata, mock::Protocol speaks) {
  if (!match_names(pattern, {metadata.process_name, metadata.info, metadata.software_version}).empty()) return true;
  // A recording of annotations has its process's name only in that of its folder.
  return speaks == mock::Protocol::annotate &&
         !match_names(as_in_file_name(pattern), {as_in_file_name(metadata.process_name)}).empty();
}

Plan::Plan(const Script& script, const protocol::Metadata& metadata, mock::Protocol speaks, mock::Captured captured)
    : role_(Role::of(speaks, captured)), selects_by_default_(!script.lenient) {
  for (const Section& section : script.sections) {
    const bool is_own = sections_.empty() || names_agent(section.pattern, metadata, speaks);
    sections_.push_back(is_own);
    if (!is_own) continue;
    allowed_.insert(section.allowed.begin(), section.allowed.end());
    acknowledgement_ = section.acknowledgement.value_or(acknowledgement_);
    warmup_ = section.warmup.value_or(warmup_);
    if (section.selects) selects_by_default_ = false;
  }
}

bool Plan::has(const Outline& line) const { return sections_[line.section] && (line.roles & role_) != 0; }

std::size_t Plan::count_conditions(const Script& script) const {
  const auto is_own_condition = [this](const Outline& line) { return line.has_condition() && has(line); };
  return static_cast<std::size_t>(std::ranges::count_if(script.lines.outlines(), is_own_condition));
}

bool injects_fault(const Script& script) {
  const auto is_late = [](const Section& section) {
    return section.acknowledgement && section.acknowledgement->delay != Duration::zero();
  };
  return std::ranges::any_of(script.lines.outlines(), &Outline::is_fault) ||
         std::ranges::any_of(script.sections, is_late);
}

bool selects_at_start(const Script& script, const std::string& program) {
  const protocol::Metadata armnn{.info = "ArmNN", .process_name = program};
  const Plan plan(script, armnn, mock::Protocol::pipe);
  std::vector<bool> sections(script.sections.size());
  for (std::size_t section = 0; section < sections.size(); ++section) sections[section] = plan.is_in(section);
  // If no section names it, the program is likely a wrapper, and any of them can be that of its child.
  if (std::ranges::count(sections, true) == 1) sections.assign(sections.size(), true);
  return selects_before_waiting(script, sections);
}

}  // namespace gatord::script
