#include "server/script/conditions/grammar.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "server/script/conditions/subjects.hpp"
#include "support/error.hpp"
#include "support/text/text.hpp"

namespace gatord::script {
namespace {

template <class Entries>
std::vector<std::string> words_of(const Entries& entries) {
  std::vector<std::string> words;
  words.reserve(entries.size());
  for (const auto& entry : entries) words.emplace_back(entry.word);
  return words;
}

const std::vector<std::string>& subject_words() {
  static const std::vector<std::string> words = words_of(subjects());
  return words;
}

bool comes_next(Words& words, const std::vector<std::string>& keywords) {
  return !words.at_end() && !words.peek().quoted && std::ranges::count(keywords, support::lower(words.peek().text)) > 0;
}

/// WITHIN also begins the deadline of an AWAIT, so a parent whose name begins like a number needs quotes.
bool is_deadline(Words words) {
  if (!words.accept("within") || words.at_end()) return false;
  const Words::Word next = words.peek();
  return !next.quoted && next.text.find_first_of("+-.0123456789") == 0;
}

bool accept_facet(Words& words, SpanFilter& filter) {
  if (is_deadline(words)) return false;
  for (std::size_t facet = 0; facet < filter.size(); ++facet) {
    if (filter.at(facet) || !words.accept(facet_words.at(facet))) continue;
    filter.at(facet) = words.next(fmt::format("a name after {}", facet_words.at(facet))).text;
    return true;
  }
  return false;
}

void read_filters(Words& words, Figure& figure) {
  const Subject::Filters filters = figure.subject->filters;
  while (true) {
    if (filters == Subject::device_and_core && !figure.device && words.accept("device")) {
      figure.device = words.next("a device's name").text;
    } else if (filters == Subject::device_and_core && !figure.core && words.accept("core")) {
      figure.core = static_cast<std::uint32_t>(words.integer("a core", UINT16_MAX));
    } else if (filters == Subject::network && !figure.network && words.accept("network")) {
      const Words::Word word = words.next("a network's number or name");
      figure.network = word.text;
      if (const auto number = support::parse_integer<std::uint32_t>(word.text); number && !word.quoted)
        figure.network = *number;
    } else if (filters != Subject::facets || !accept_facet(words, figure.spans)) {
      return;
    }
  }
}

void read_measure(Words& words, Figure& figure) {
  const std::vector<MeasureName>& measures = figure.subject->measures;
  const std::string word = words.at_end() ? "" : support::lower(words.peek().text);
  const bool is_percentile = word.starts_with('p') && support::parse_number(word.substr(1));
  const bool is_left_out = word.empty() || word.find_first_of("<>=!+0123456789") == 0 || word.starts_with("\u00b1") ||
                           word == "within" || word == "warmup";
  auto chosen = std::ranges::find(measures, Measure::percentile, &MeasureName::measure);
  if (is_percentile && chosen != measures.end()) {
    figure.measure_word = words.next("a percentile").text;
    figure.percent = static_cast<double>(support::parse_number(word.substr(1)).value_or(0));
    if (figure.percent < 0 || figure.percent > 100) Words::refuse("a percentile from p0 to p100", word);
  } else if (is_left_out && measures.front().word == "count") {
    chosen = measures.begin();
    figure.measure_word = figure.name.empty() ? figure.subject->word : "count";
  } else {
    chosen = measures.begin() + static_cast<std::ptrdiff_t>(words.choose("a measure", words_of(measures)));
    figure.measure_word = word;
  }
  figure.measure = chosen->measure;
  figure.kind = chosen->kind;
}

/// A value of that kind, and how to show it.
std::pair<long double, std::string> read_amount(Words& words, Kind kind) {
  if (kind == Kind::time) {
    const auto ns = static_cast<long double>(words.duration().count());
    return {ns, support::format_ns(ns)};
  }
  if (kind == Kind::size) {
    const char* wanted = "a size such as 200MiB";
    const std::string text = words.quantity(wanted);
    const auto bytes = support::parse_size(text);
    if (!bytes) Words::refuse(wanted, text);
    return {*bytes, support::format_size(*bytes)};
  }
  const char* wanted = kind == Kind::share ? "a share such as 40% or 0.4" : "a number";
  const std::string text = words.quantity(wanted);
  const bool in_percent = kind == Kind::share && text.ends_with('%');
  const auto number = support::parse_number(std::string_view(text).substr(0, text.size() - (in_percent ? 1 : 0)));
  if (!number) Words::refuse(wanted, text);
  if (kind != Kind::share) return {*number, text};
  const long double share = in_percent ? *number / 100 : *number;
  if (share < 0 || share > 1) Words::refuse(wanted, text);
  return {share, support::format_number(100 * share) + '%'};
}

std::string read_tolerance(Words& words, Condition& condition) {
  if (condition.comparison > Comparison::not_equal || condition.figure.kind == Kind::text)
    throw support::Error("a tolerance goes with == and != on numbers");
  // On a share, a percentage is a number of points.
  condition.tolerance_is_relative =
      condition.figure.kind != Kind::share && Words(words).quantity("a tolerance").ends_with('%');
  const auto [amount, text] = read_amount(words, condition.tolerance_is_relative ? Kind::share : condition.figure.kind);
  if (amount < 0) Words::refuse("a tolerance of 0 or more", text);
  condition.tolerance = amount;
  return " +- " + text;
}

std::string read_other_side(Words& words, Condition& condition) {
  const Figure& figure = condition.figure;
  if (comes_next(words, subject_words())) {
    Words ahead = words;
    ahead.next("a subject");
    // Units can be called "inferences".
    if (figure.kind != Kind::text || !(ahead.at_end() || comes_next(ahead, {"within", "warmup"}))) {
      const Figure& other = condition.other.emplace(read_figure(words));
      for (const Subject* subject : {figure.subject, other.subject}) {
        if (subject->read == nullptr)
          throw support::Error(fmt::format("{} can be compared only with a number", subject->word));
      }
      constexpr std::array kinds{"a number", "a time", "a share", "a text", "a claim"};
      if (other.kind != figure.kind)
        throw support::Error(fmt::format("cannot compare {} with {}", kinds.at(static_cast<std::size_t>(figure.kind)),
                                         kinds.at(static_cast<std::size_t>(other.kind))));
      return other.name.empty() ? other.measure_word
                                : fmt::format("{} of {}", other.measure_word, protocol::excerpt(other.name));
    }
  }
  if (figure.measure == Measure::counter_class) {
    const std::vector<std::string> classes{"delta", "absolute"};
    condition.text = classes[words.choose("a class", classes)];
    return condition.text;
  }
  if (figure.kind == Kind::text) {
    condition.text = words.next("a text").text;
    return protocol::excerpt(condition.text);
  }
  const auto [value, text] = read_amount(words, figure.kind);
  condition.value = value;
  return text;
}

void check_finding_code(const std::string& code) {
  if (protocol::find_code(code) != nullptr) return;
  std::vector<std::string> codes;
  for (const protocol::CodeInfo& known : protocol::all_codes()) codes.emplace_back(known.name);
  throw support::Error(fmt::format("no finding has the code \"{}\"{}", code, support::suggestion(code, codes)));
}

}  // namespace

std::uint32_t read_warmup(Words& words) {
  constexpr std::uint64_t longest = 10'000;
  return static_cast<std::uint32_t>(words.integer("a number of inferences", longest));
}

Figure read_figure(Words& words) {
  Figure figure{.subject = &subjects()[words.choose("a subject", subject_words())]};
  if (!figure.subject->name.empty()) figure.name = words.next("a name").text;
  if (figure.subject->read == read_finding) {
    figure.name = support::lower(figure.name);
    check_finding_code(figure.name);
  }
  read_filters(words, figure);
  read_measure(words, figure);
  read_filters(words, figure);
  return figure;
}

Condition read_condition(Words& words) {
  Condition condition{.figure = read_figure(words)};
  if (condition.figure.kind == Kind::claim) {
    condition.expected = "gatord to accept the agent";
    return condition;
  }
  std::vector<std::string> comparisons{"==", "!=", "<", "<=", ">", ">="};
  if (condition.figure.kind == Kind::text) comparisons.resize(2);
  const std::size_t comparison = words.choose("a comparison", comparisons);
  condition.comparison = static_cast<Comparison>(comparison);
  condition.expected = fmt::format("{} {} {}", condition.figure.measure_word, comparisons[comparison],
                                   read_other_side(words, condition));
  if (words.accept_tolerance_sign()) condition.expected += read_tolerance(words, condition);
  if (!condition.other) read_filters(words, condition.figure);
  if (words.accept("warmup")) condition.warmup = read_warmup(words);
  return condition;
}

}  // namespace gatord::script
