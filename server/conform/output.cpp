#include "server/conform/output.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "support/terminal/table.hpp"
#include "support/text/json_writer.hpp"
#include "support/text/junit_suite.hpp"

namespace gatord::conform {

using support::Ink;

std::string list_text(const std::vector<const Case*>& cases, const support::Terminal& terminal) {
  support::Table table({{"Case"}, {"Level"}, {"Requirement", support::Table::remark}});
  for (const Case* one : cases)
    table.add({std::string(one->id), std::string(name_of(one->level)), std::string(one->title)});
  return table.render(terminal);
}

std::string result_text(const Result& result, const support::Terminal& terminal) {
  const Case& tried = *result.tried;
  const auto heading = [&](std::string_view word, Ink ink) {
    return fmt::format("{} {:6} {}\n", terminal.paint(ink, word), name_of(tried.level), tried.id);
  };
  constexpr std::size_t indent = 12;
  if (result.outcome == Outcome::passed) return heading("ok  ", Ink::green);
  if (result.outcome == Outcome::skipped)
    return heading("skip", Ink::dim) + terminal.paragraph(result.seen, indent, Ink::dim);
  std::string out = heading("FAIL", tried.level == Level::must ? Ink::red : Ink::yellow) +
                    terminal.paragraph(tried.title, indent) +
                    terminal.paragraph("expected: " + result.expected, indent) +
                    terminal.paragraph("seen:     " + result.seen, indent);
  for (const std::string& line : result.packets) out += terminal.paragraph(line, indent + 2, Ink::dim);
  return out;
}

std::string verdict_text(const SuiteResult& suite, const support::Terminal& terminal) {
  const auto count = [&](Outcome outcome) { return std::ranges::count(suite.results, outcome, &Result::outcome); };
  const auto musts_failed = std::ranges::count_if(suite.results, [](const Result& result) {
    return result.outcome == Outcome::failed && result.tried->level == Level::must;
  });
  return '\n' +
         terminal.paragraph(fmt::format("{}: {}{} passed, {} must and {} should failed, {} skipped",
                                        suite.passed() ? "PASSED" : "FAILED",
                                        suite.failure ? *suite.failure + "; " : "", count(Outcome::passed),
                                        musts_failed, count(Outcome::failed) - musts_failed, count(Outcome::skipped)),
                            0, suite.passed() ? Ink::green : Ink::red);
}

std::string suite_json(const SuiteResult& suite) {
  constexpr std::array outcomes{"passed", "failed", "skipped"};
  std::string text;
  support::JsonWriter json([&](std::string_view part) { text += part; }, 4);
  json.open_object();
  json.field("format", 1);
  json.field("passed", suite.passed());
  if (suite.failure) json.field("failure", *suite.failure);
  json.objects("cases", suite.results, [&](const Result& result) {
    json.field("id", result.tried->id);
    json.field("title", result.tried->title);
    json.field("level", name_of(result.tried->level));
    json.field("result", outcomes.at(static_cast<std::size_t>(result.outcome)));
    json.field("expected", result.expected);
    json.field("seen", result.seen);
    json.values("packets", result.packets);
  });
  json.close();
  return text;
}

std::string suite_junit(const SuiteResult& suite) {
  support::JunitSuite junit;
  for (const Result& result : suite.results) {
    const Case& tried = *result.tried;
    const std::string group = fmt::format("gatord-mock.conform.{}", name_of(tried.level));
    const std::string name = fmt::format("{}: {}", tried.id, tried.title);
    const std::string failure =
        result.outcome == Outcome::failed ? fmt::format("expected {}, saw {}", result.expected, result.seen) : "";
    if (result.outcome == Outcome::passed || suite.is_fatal(result))
      junit.add(group, name, failure, fmt::format("{}", fmt::join(result.packets, "\n")), result.took);
    else
      junit.add_skipped(group, name, failure.empty() ? result.seen : "failed, which only --strict counts: " + failure);
  }
  if (suite.failure) junit.add("gatord-mock.conform", "the suite runs", *suite.failure);
  return junit.xml();
}

}  // namespace gatord::conform
