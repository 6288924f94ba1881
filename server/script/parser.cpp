#include "server/script/parser.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "server/script/conditions/grammar.hpp"
#include "server/script/words.hpp"
#include "support/error.hpp"
#include "support/text/text.hpp"

namespace gatord::script {
namespace {

using protocol::PacketKind;

std::vector<Target> read_targets(Words& words, Syntax syntax) {
  std::vector<Target> targets;
  while (!words.at_end()) {
    const Words::Word word = words.peek();
    if (!word.quoted && word.text.find_first_not_of("-.,0123456789") == std::string::npos) {
      targets.emplace_back(static_cast<protocol::Uid>(words.integer("a UID", UINT16_MAX)));
      continue;
    }
    // In GatordMock's files, plain words after the UIDs are remarks.
    const bool after_uid = !targets.empty() && std::holds_alternative<protocol::Uid>(targets.back());
    if (syntax == Syntax::gatordmock && after_uid && !word.quoted && word.text.find('*') == std::string::npos) break;
    targets.emplace_back(words.next("a name").text);
  }
  return targets;
}

std::uint32_t read_period(Words& words) {
  const Duration period = words.duration();
  const auto microseconds = std::chrono::ceil<std::chrono::microseconds>(period).count();
  if (microseconds > UINT32_MAX) Words::refuse("a period of at most 71 minutes", support::format_duration(period));
  return static_cast<std::uint32_t>(microseconds);
}

protocol::Buffer read_bytes(Words& words) {
  constexpr std::string_view wanted = "bytes as pairs of hexadecimal digits";
  protocol::Buffer bytes;
  do {
    const std::string word = words.next(wanted).text;
    for (std::size_t i = 0; i < word.size(); i += 2) {
      const auto byte = support::parse_integer<std::uint8_t>(std::string_view(word).substr(i, 2), 16);
      if (!byte || word.size() % 2 != 0) Words::refuse(wanted, word);
      bytes.push_back(*byte);
    }
  } while (!words.at_end());
  return bytes;
}

Command read_await(Words& words) {
  Condition condition = read_condition(words);
  words.choose("a deadline", {"within"});
  const Duration within = words.duration();
  if (!condition.warmup && words.accept("warmup")) condition.warmup = read_warmup(words);
  return Await{std::move(condition), within, words.lacked_unit()};
}

Command read_command(Words& words, Syntax syntax) {
  const std::string word = words.next("a command").text;
  const std::string name = support::lower(word);
  const std::vector<std::string> commands{"LIST",   "SET", "WAIT",  "ENABLE", "DISABLE",    "JOB",   "AWAIT",
                                          "EXPECT", "ACK", "STALL", "SEND",   "DISCONNECT", "WARMUP"};
  if (support::printable(word) != word) Words::refuse("a command, in UTF-8 text", word);
  if (syntax == Syntax::gatordmock && std::ranges::find(commands, word) == commands.end()) {
    throw support::Error(fmt::format("{} is not a command in upper case", protocol::excerpt(word)));
  }
  if (name == "list") return SendEmpty{PacketKind::directory_request};
  if (name == "enable") return SendEmpty{PacketKind::activate_timeline};
  if (name == "disable") return SendEmpty{PacketKind::deactivate_timeline};
  if (name == "set") return SelectPeriodic{read_period(words), read_targets(words, syntax)};
  if (name == "job") return SelectJob{words.integer("an object id", UINT64_MAX), read_targets(words, syntax)};
  if (name == "wait") return Wait{words.duration()};
  if (name == "await") return read_await(words);
  if (name == "expect") return Expect{read_condition(words)};
  if (name == "ack")
    return words.choose("a time", {"after", "never"}) == 0 ? Acknowledge{words.duration()} : Acknowledge{};
  if (name == "warmup") return Warmup{read_warmup(words)};
  if (name == "stall") return Stall{words.duration()};
  if (name == "send") return SendBytes{read_bytes(words)};
  // GatordMock passes over a remark that begins with this word, and a false DISCONNECT would kill the application.
  if (name == "disconnect") {
    words.require_end();
    return Disconnect{};
  }
  throw support::Error(
      fmt::format("unknown command {}{}", protocol::excerpt(word), support::suggestion(word, commands)));
}

/// A comment would hide further lines.
std::string_view one_line(std::string_view text) {
  text = support::trim(text);
  if (text.find_first_of("\r\n", text.find('#')) != std::string_view::npos)
    throw support::Error("expected one line; for a whole file, use check");
  return text;
}

/// GatordMock ends a number at its first other character, so that `SET 10000 0, 1` and `WAIT 1000;` work.
std::string as_gatordmock_reads(std::string_view line) {
  std::string plain(line);
  if (!line.starts_with("SET") && !line.starts_with("WAIT")) return plain;
  for (std::size_t start = 0; start < std::min(plain.size(), plain.find_first_of("\"'"));) {
    const std::size_t end = std::min(plain.find_first_of(" \t", start), plain.size());
    const std::size_t digits_end = std::min(plain.find_first_not_of("0123456789", start), end);
    const std::string_view word = std::string_view(plain).substr(start, end - start);
    const bool is_ours = support::parse_duration(word, std::nullopt) || word.starts_with("0x") ||
                         word.find('*') != std::string_view::npos;
    if (digits_end > start && !is_ours) plain.replace(digits_end, end - digits_end, end - digits_end, ' ');
    start = end + 1;
  }
  return plain;
}

}  // namespace

Script parse_script(std::string_view text, std::string_view origin, Syntax syntax) {
  const bool strict = syntax == Syntax::strict;
  Script script{.selects_by_default = strict, .lenient = !strict};
  std::size_t number = 0;
  bool has_acknowledgement = false;
  bool has_warmup = false;
  for (const std::string_view line : support::lines_of(text)) {
    ++number;
    const std::string plain = strict ? std::string(line) : as_gatordmock_reads(line);
    Words words(plain);
    if (words.at_end()) continue;
    try {
      Command command = read_command(words, syntax);
      if (strict) words.require_end();
      if (const auto* await = std::get_if<Await>(&command); await != nullptr && await->lacks_unit)
        script.warnings.push_back(fmt::format("{}:{}: WITHIN has no unit, so it is {}", origin, number,
                                              support::format_duration(await->within)));
      if (const auto* select = std::get_if<SelectPeriodic>(&command);
          !strict && select != nullptr && select->targets.empty() && select->period_us != 0)
        throw support::Error("GatordMock ignores a SET without counters");
      if (std::holds_alternative<SelectPeriodic>(command)) script.selects_by_default = false;
      if (const auto* acknowledge = std::get_if<Acknowledge>(&command)) {
        if (std::exchange(has_acknowledgement, true)) throw support::Error("a file has one ACK at most");
        script.acknowledgement = *acknowledge;
      } else if (const auto* warmup = std::get_if<Warmup>(&command)) {
        if (std::exchange(has_warmup, true)) throw support::Error("a file has one WARMUP at most");
        script.warmup = warmup->inferences;
      } else {
        script.lines.push_back({number, std::string(line), std::move(command)});
      }
    } catch (const std::runtime_error& error) {
      if (strict)
        throw support::Error(fmt::format("{}:{}: cannot use line {}: {}", origin, number, number, error.what()));
      script.warnings.push_back(fmt::format("{}:{}: line {} is passed over: {}", origin, number, number, error.what()));
    }
  }
  script.longest_warmup = script.warmup;
  for (Line& line : script.lines) {
    auto* await = std::get_if<Await>(&line.command);
    auto* expect = std::get_if<Expect>(&line.command);
    if (await == nullptr && expect == nullptr) continue;
    std::optional<std::uint32_t>& warmup = (await != nullptr ? await->condition : expect->condition).warmup;
    warmup = warmup.value_or(script.warmup);
    script.longest_warmup = std::max(script.longest_warmup, *warmup);
  }
  return script;
}

Command parse_command(std::string_view line) {
  Words words(one_line(line));
  Command command = read_command(words, Syntax::strict);
  words.require_end();
  return command;
}

Condition parse_condition(std::string_view text) {
  Words words(one_line(text));
  Condition condition = read_condition(words);
  words.require_end();
  return condition;
}

}  // namespace gatord::script
