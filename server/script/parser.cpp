#include "server/script/parser.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "server/script/conditions/grammar.hpp"
#include "server/script/judge.hpp"
#include "server/script/words.hpp"
#include "support/error.hpp"
#include "support/text/text.hpp"

namespace gatord::script {
namespace {

using protocol::PacketKind;

Targets read_targets(Words& words, Syntax syntax) {
  Targets targets;
  bool follows_uid = false;
  while (!words.at_end()) {
    const Words::Word word = words.peek();
    const bool is_uid = !word.quoted && word.text.find_first_not_of("-.,0123456789") == std::string::npos;
    const bool is_plain_word = !is_uid && !word.quoted && word.text.find('*') == std::string::npos;
    // In GatordMock's files, plain words after the UIDs are remarks.
    if (syntax == Syntax::gatordmock && follows_uid && is_plain_word) break;
    if (is_uid)
      targets.add_uid(static_cast<protocol::Uid>(words.integer("a UID", UINT16_MAX)));
    else
      targets.add_name(words.next("a name").text);
    follows_uid = is_uid;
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

Acknowledge read_acknowledge(Words& words) {
  const bool is_delayed = words.choose("a time", {"after", "never"}) == 0;
  if (!is_delayed) return {};
  return {words.duration_with_unit()};
}

Command read_command(Words& words, Syntax syntax) {
  const std::string word = words.next("a command").text;
  const std::string name = support::lower(word);
  static const std::vector<std::string> commands{"LIST", "SET",        "WAIT",   "ENABLE", "DISABLE",
                                                 "JOB",  "AWAIT",      "EXPECT", "ACK",    "STALL",
                                                 "SEND", "DISCONNECT", "WARMUP", "AGENT",  "ALLOW"};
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
  if (name == "ack") return read_acknowledge(words);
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
  std::size_t first_quote = std::min(plain.size(), plain.find_first_of("\"'"));
  for (std::size_t start = 0; start < first_quote;) {
    const std::size_t end = std::min(plain.find_first_of(" \t", start), plain.size());
    const std::size_t digits_end = std::min(plain.find_first_not_of("0123456789", start), end);
    const std::string_view word = std::string_view(plain).substr(start, end - start);
    const bool has_own_syntax = support::parse_duration(word, std::nullopt) || word.starts_with("0x") ||
                                word.find('*') != std::string_view::npos;
    if (digits_end > start && !has_own_syntax) plain.replace(digits_end, end - digits_end, end - digits_end, ' ');
    start = end + 1;
    // The blanks can have replaced the quote.
    if (first_quote < start && plain[first_quote] == ' ')
      first_quote = std::min(plain.size(), plain.find_first_of("\"'", first_quote));
  }
  return plain;
}

bool accept_command(Words& words, Syntax syntax, std::string_view command) {
  return (syntax == Syntax::strict || words.peek().text == command) && words.accept(support::lower(command));
}

bool parses_as_check(std::string_view text) {
  try {
    return outline_of(parse_command(text)).is_check();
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

void allow(Section& section, std::string code) {
  if (std::ranges::find(section.allowed, code) == section.allowed.end()) section.allowed.push_back(std::move(code));
}

/// Checks every line of a file, and keeps its outline or what it sets for its section.
class FileParser {
 public:
  FileParser(std::string_view text, std::string_view origin, Syntax syntax, const std::vector<std::string>& allowed)
      : text_(std::make_shared<const std::string>(text)), origin_(origin), syntax_(syntax) {
    // Outlines have 32 bits for a place in the text.
    if (text.size() > INT32_MAX) throw support::Error(fmt::format("{} is larger than 2 GiB", origin));
    script_.lenient = syntax == Syntax::gatordmock;
    for (const std::string& code : allowed) allow(script_.sections.front(), parse_allowance(code));
  }

  /// Only the lines that `keeps` is true of get into the script.
  Script parse(bool (*keeps)(const Outline&)) && {
    // This splits as support::lines_of does, without a list of all lines.
    std::string_view rest = *text_;
    const char line_end = rest.find('\n') == std::string_view::npos ? '\r' : '\n';
    while (!rest.empty()) {
      std::string_view line = rest.substr(0, rest.find(line_end));
      rest.remove_prefix(std::min(rest.size(), line.size() + 1));
      if (line.starts_with(byte_order_mark)) line.remove_prefix(byte_order_mark.size());
      ++number_;
      try {
        add_line(support::trim(line), keeps);
      } catch (const std::runtime_error& error) {
        refuse_or_pass_over(support::trim(line), error.what());
      }
    }
    if (passed_over_ > most_warnings) {
      const std::string more = support::counted(passed_over_ - most_warnings, "more line");
      script_.warnings.push_back(fmt::format("{}: {} passed over", origin_, more));
    }
    spread_warmups();
    script_.lines = Lines(text_, syntax_, std::move(outlines_));
    return std::move(script_);
  }

 private:
  static constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  static constexpr std::size_t most_warnings = 100;

  void refuse_or_pass_over(std::string_view line, std::string_view reason) {
    if (syntax_ == Syntax::strict || is_meant_as_check(line))
      throw support::Error(fmt::format("{}:{}: cannot use line {}: {}", origin_, number_, number_, reason));
    ++passed_over_;
    if (passed_over_ <= most_warnings)
      script_.warnings.push_back(fmt::format("{}:{}: line {} is passed over: {}", origin_, number_, number_, reason));
  }

  void add_line(std::string_view text, bool (*keeps)(const Outline&)) {
    std::string rewritten;
    if (syntax_ == Syntax::gatordmock) rewritten = as_gatordmock_reads(text);
    Words words(syntax_ == Syntax::gatordmock ? rewritten : text);
    if (words.at_end()) return;
    if (accept_command(words, syntax_, "AGENT")) return begin_section(words, text);
    if (accept_command(words, syntax_, "ALLOW")) return add_allowance(words);

    const Command command = read_command(words, syntax_);
    Outline outline = outline_of(command);
    if (syntax_ == Syntax::strict || outline.is_check()) words.require_end();
    if (const auto* acknowledge = std::get_if<Acknowledge>(&command)) return set_acknowledgement(*acknowledge);
    if (const auto* warmup = std::get_if<Warmup>(&command)) return set_warmup(warmup->inferences);
    if (const auto* select = std::get_if<SelectPeriodic>(&command)) note_selection(*select);
    if (const Condition* condition = condition_of(command)) note_condition(*condition, outline.verb);
    outline.number = number_;
    outline.section = static_cast<std::uint32_t>(script_.sections.size() - 1);
    outline.offset = static_cast<std::uint32_t>(text.data() - text_->data());
    outline.length = static_cast<std::uint32_t>(text.size());
    if (keeps(outline)) outlines_.push_back(outline);
  }

  void begin_section(Words& words, std::string_view text) {
    std::string pattern = words.next("the name of a process or an SDK").text;
    words.require_end();
    script_.sections.push_back({text, std::move(pattern), number_});
  }

  void add_allowance(Words& words) {
    const std::string word = words.next("a code").text;
    words.require_end();
    const std::string code = parse_allowance(word);
    allow(script_.sections.back(), code);
    if (code == mock::Reason::lost_agent && script_.sections.size() > 1)
      throw support::Error("a lost agent is in no section; put this line before the first AGENT");
  }

  void set_acknowledgement(const Acknowledge& acknowledge) {
    Section& section = script_.sections.back();
    if (section.acknowledgement) throw support::Error("a file has one ACK at most, and one for each AGENT");
    section.acknowledgement = acknowledge;
  }

  void set_warmup(std::uint32_t inferences) {
    Section& section = script_.sections.back();
    if (section.warmup) throw support::Error("a file has one WARMUP at most, and one for each AGENT");
    section.warmup = inferences;
    script_.longest_warmup = std::max(script_.longest_warmup, inferences);
  }

  void note_selection(const SelectPeriodic& select) {
    if (syntax_ == Syntax::gatordmock && select.targets.empty() && select.period_us != 0)
      throw support::Error("GatordMock ignores a SET without counters");
    script_.sections.back().selects = true;
  }

  void note_condition(const Condition& condition, Outline::Verb verb) {
    const bool is_awaited = verb == Outline::Verb::await;
    if (is_awaited && counts_agents(condition))
      throw support::Error("a file runs for each agent, so it cannot wait for others; use EXPECT agents");
    if (is_awaited && condition.figure.measure == Measure::memory)
      throw support::Error("the program's memory is known only at its end; use EXPECT program memory");
    if (counts_agents(condition)) script_.sections.back().counts_agents = true;
    script_.longest_warmup = std::max(script_.longest_warmup, condition.warmup.value_or(0));
  }

  /// A WARMUP also holds for the lines above it, so this comes last.
  void spread_warmups() {
    const std::uint32_t of_file = script_.sections.front().warmup.value_or(0);
    for (Outline& outline : outlines_)
      outline.warmup = static_cast<std::uint16_t>(script_.sections[outline.section].warmup.value_or(of_file));
  }

  std::shared_ptr<const std::string> text_;
  std::string_view origin_;
  Syntax syntax_;
  Script script_;
  std::deque<Outline> outlines_;
  std::uint32_t number_ = 0;  ///< Of the current line.
  std::size_t passed_over_ = 0;
};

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
  return FileParser(text, origin, syntax, allowed).parse([](const Outline& /*line*/) { return true; });
}

Script parse_checks(std::string_view text, std::string_view origin, const std::vector<std::string>& allowed) {
  const auto can_fail = [](const Outline& line) { return line.has_condition() || line.has_names; };
  return FileParser(text, origin, Syntax::strict, allowed).parse(can_fail);
}

Command parse_accepted_line(std::string_view line, Syntax syntax) {
  std::string rewritten;
  if (syntax == Syntax::gatordmock) rewritten = as_gatordmock_reads(line);
  Words words(syntax == Syntax::gatordmock ? rewritten : line);
  return read_command(words, syntax);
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
