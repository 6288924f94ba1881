#include "server/script/parser.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "server/script/conditions/grammar.hpp"
#include "server/script/judge.hpp"
#include "server/script/names.hpp"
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
  const Duration within = words.duration_with_unit();
  if (!condition.warmup && words.accept("warmup")) condition.warmup = read_warmup(words);
  return Await{std::move(condition), within};
}

Command read_command(Words& words, Syntax syntax) {
  const std::string word = words.next("a command").text;
  const std::string name = support::lower(word);
  const std::vector<std::string> commands{"LIST", "SET",   "WAIT", "ENABLE",     "DISABLE", "JOB",   "AWAIT", "EXPECT",
                                          "ACK",  "STALL", "SEND", "DISCONNECT", "WARMUP",  "AGENT", "ALLOW"};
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
    return words.choose("a time", {"after", "never"}) == 0 ? Acknowledge{words.duration_with_unit()} : Acknowledge{};
  if (name == "warmup") return Warmup{read_warmup(words)};
  if (name == "stall") return Stall{words.duration_with_unit()};
  if (name == "send") return SendBytes{read_bytes(words)};
  // GatordMock passes over a remark that begins with this word, and a false DISCONNECT would kill the application.
  if (name == "disconnect") {
    words.require_end();
    return Disconnect{};
  }
  if (name == "agent" || name == "allow") throw support::Error(word + " belongs in a command file");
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

bool accept_command(Words& words, Syntax syntax, std::string_view command) {
  return (syntax == Syntax::strict || words.peek().text == command) && words.accept(support::lower(command));
}

void add_line(Script& script, std::size_t number, std::string_view text, Syntax syntax) {
  const std::string plain = syntax == Syntax::strict ? std::string(text) : as_gatordmock_reads(text);
  Words words(plain);
  if (words.at_end()) return;
  if (accept_command(words, syntax, "AGENT")) {
    std::string pattern = words.next("the name of a process or an SDK").text;
    words.require_end();
    script.sections.push_back({number, std::string(text), std::move(pattern)});
    return;
  }
  Section& section = script.sections.back();
  if (accept_command(words, syntax, "ALLOW")) {
    const std::string code = words.next("a code").text;
    words.require_end();
    section.allowed.push_back(parse_allowance(code));
    if (section.allowed.back() == mock::Reason::lost_agent && script.sections.size() > 1)
      throw support::Error("a lost agent is in no section; put this line before the first AGENT");
    return;
  }
  Line line{number, std::string(text), read_command(words, syntax), script.sections.size() - 1};
  if (syntax == Syntax::strict || line.is_check()) words.require_end();
  if (const auto* acknowledge = std::get_if<Acknowledge>(&line.command)) {
    if (section.acknowledgement) throw support::Error("a file has one ACK at most, and one for each AGENT");
    section.acknowledgement = *acknowledge;
    return;
  }
  if (const auto* warmup = std::get_if<Warmup>(&line.command)) {
    if (section.warmup) throw support::Error("a file has one WARMUP at most, and one for each AGENT");
    section.warmup = warmup->inferences;
    return;
  }
  if (const auto* select = std::get_if<SelectPeriodic>(&line.command)) {
    if (syntax == Syntax::gatordmock && select->targets.empty() && select->period_us != 0)
      throw support::Error("GatordMock ignores a SET without counters");
    section.selects = true;
  }
  if (line.condition() != nullptr && counts_agents(*line.condition())) {
    if (std::holds_alternative<Await>(line.command))
      throw support::Error("a file runs for each agent, so it cannot wait for others; use EXPECT agents");
    section.counts_agents = true;
  }
  if (line.condition() != nullptr && line.condition()->figure.measure == Measure::memory &&
      std::holds_alternative<Await>(line.command))
    throw support::Error("the program's memory is known only at its end; use EXPECT program memory");
  script.lines.push_back(std::move(line));
}

bool parses_as_check(std::string_view text) {
  try {
    return Line{.command = parse_command(text)}.is_check();
  } catch (const std::runtime_error&) {
    return false;
  }
}

/// GatordMock takes every line that it does not know for a remark. A check must not get lost in that way.
bool is_meant_as_check(std::string_view line) {
  const std::string_view first = line.substr(0, line.find_first_of(" \t"));
  const std::string rest(line.substr(first.size()));
  if (first == "EXPECT" || first == "AWAIT" || first == "STALL" || first == "SEND" || first == "AGENT") return true;
  const bool compares = rest.find_first_of("<>=") != std::string::npos;
  if (compares && (support::lower(first) == "expect" || support::lower(first) == "await")) return true;
  return parses_as_check(line) || parses_as_check("EXPECT" + rest) || parses_as_check("AWAIT" + rest);
}

void spread_warmups(Script& script) {
  for (const Section& section : script.sections)
    script.longest_warmup = std::max(script.longest_warmup, section.warmup.value_or(0));
  for (Line& line : script.lines) {
    auto* await = std::get_if<Await>(&line.command);
    auto* expect = std::get_if<Expect>(&line.command);
    if (await == nullptr && expect == nullptr) continue;
    std::optional<std::uint32_t>& warmup = (await != nullptr ? await->condition : expect->condition).warmup;
    if (!warmup) warmup = script.sections[line.section].warmup;
    if (!warmup) warmup = script.sections.front().warmup.value_or(0);
    script.longest_warmup = std::max(script.longest_warmup, *warmup);
  }
}

}  // namespace

std::string parse_allowance(std::string_view text) {
  std::vector<std::string> codes{mock::Reason::gatord_drops, mock::Reason::lost_agent};
  for (const protocol::CodeInfo& known : protocol::all_codes()) codes.emplace_back(known.name);
  std::string code = support::lower(text);
  if (std::ranges::find(codes, code) != codes.end()) return code;
  throw support::Error(fmt::format("{} is not gatord-drops, lost-agent or the code of a finding{}",
                                   protocol::excerpt(text), support::suggestion(code, codes)));
}

Script parse_script(std::string_view text, std::string_view origin, Syntax syntax,
                    const std::vector<std::string>& allowed) {
  Script script{.lenient = syntax == Syntax::gatordmock};
  for (const std::string& code : allowed) script.sections.front().allowed.push_back(parse_allowance(code));
  std::size_t number = 0;
  for (const std::string_view line : support::lines_of(text)) {
    try {
      add_line(script, ++number, line, syntax);
    } catch (const std::runtime_error& error) {
      if (syntax == Syntax::strict || is_meant_as_check(line))
        throw support::Error(fmt::format("{}:{}: cannot use line {}: {}", origin, number, number, error.what()));
      script.warnings.push_back(fmt::format("{}:{}: line {} is passed over: {}", origin, number, number, error.what()));
    }
  }
  spread_warmups(script);
  return script;
}

Script parse_checks(std::string_view text, std::string_view origin, const std::vector<std::string>& allowed) {
  Script script = parse_script(text, origin, Syntax::strict, allowed);
  std::erase_if(script.lines,
                [](const Line& line) { return line.condition() == nullptr && !names_counters(line.command); });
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
