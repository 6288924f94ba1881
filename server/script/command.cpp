#include "server/script/command.hpp"

#include "server/script/judge.hpp"
#include "server/script/names.hpp"
#include "server/script/parser.hpp"

namespace gatord::script {
namespace {

Outline::Verb verb_of(const Command& command) {
  using Verb = Outline::Verb;
  if (std::holds_alternative<SelectPeriodic>(command)) return Verb::set;
  if (std::holds_alternative<Wait>(command)) return Verb::wait;
  if (std::holds_alternative<Await>(command)) return Verb::await;
  if (std::holds_alternative<Expect>(command)) return Verb::expect;
  const bool is_fault = std::holds_alternative<Stall>(command) || std::holds_alternative<SendBytes>(command) ||
                        std::holds_alternative<Disconnect>(command);
  return is_fault ? Verb::fault : Verb::other;
}

void give_warmup(Condition& condition, std::uint32_t warmup) {
  if (!condition.warmup) condition.warmup = warmup;
}

}  // namespace

Outline outline_of(const Command& command) {
  Outline outline{.verb = verb_of(command), .has_names = names_counters(command)};
  if (const Condition* condition = condition_of(command)) {
    outline.roles = roles_for(*condition) & Role::any;
  } else {
    // Only a pipe agent takes commands.
    outline.roles = outline.verb == Outline::Verb::wait ? Role::any : Role::pipe;
  }
  return outline;
}

const Condition* condition_of(const Command& command) {
  if (const auto* await = std::get_if<Await>(&command)) return &await->condition;
  const auto* expect = std::get_if<Expect>(&command);
  return expect != nullptr ? &expect->condition : nullptr;
}

Lines::Lines(Command command)
    : outlines_{outline_of(command)}, only_command_(std::make_shared<const Command>(std::move(command))) {
  outlines_.front().number = 1;
}

std::string_view Lines::text_of(const Outline& outline) const {
  return text_ ? std::string_view(*text_).substr(outline.offset, outline.length) : std::string_view();
}

Line Lines::parse(const Outline& outline) const {
  if (only_command_) return {outline, {}, *only_command_};
  Line line{outline, text_of(outline), parse_accepted_line(text_of(outline), syntax_)};
  if (auto* await = std::get_if<Await>(&line.command)) give_warmup(await->condition, outline.warmup);
  if (auto* expect = std::get_if<Expect>(&line.command)) give_warmup(expect->condition, outline.warmup);
  return line;
}

}  // namespace gatord::script
