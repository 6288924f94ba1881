#include "support/text/junit_suite.hpp"

#include <fmt/format.h>

#include "support/text/text.hpp"

namespace gatord::support {
namespace {

double in_seconds(Duration duration) {
  return static_cast<double>(std::chrono::round<std::chrono::milliseconds>(duration).count()) / 1000;
}

}  // namespace

void JunitSuite::add_case(std::string_view group, std::string_view name, Duration took, const std::string& content) {
  ++tests_;
  took_ += took;
  cases_ += fmt::format(R"(    <testcase classname="{}" name="{}" time="{}")", markup_text(group), markup_text(name),
                        in_seconds(took));
  cases_ += content.empty() ? "/>\n" : fmt::format(">\n      {}\n    </testcase>\n", content);
}

void JunitSuite::add(std::string_view group, std::string_view name, std::string_view failure, std::string_view details,
                     Duration took) {
  if (failure.empty()) return add_case(group, name, took, {});
  ++failures_;
  std::string text = markup_text(failure);
  if (!details.empty()) {
    for (const std::string_view line : split(details, '\n')) text += '\n' + markup_text(line);
  }
  add_case(group, name, took, fmt::format(R"(<failure message="{}">{}</failure>)", markup_text(failure), text));
}

void JunitSuite::add_skipped(std::string_view group, std::string_view name, std::string_view reason) {
  ++skipped_;
  add_case(group, name, {}, fmt::format(R"(<skipped message="{}"/>)", markup_text(reason)));
}

void JunitSuite::remark(std::string_view line) { output_ += markup_text(line) + '\n'; }

std::string JunitSuite::xml() const {
  return fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="{0}" failures="{1}" errors="0">
  <testsuite name="gatord-mock" tests="{0}" failures="{1}" errors="0"{2} time="{3}">
{4}{5}  </testsuite>
</testsuites>
)",
                     tests_, failures_, skipped_ > 0 ? fmt::format(R"( skipped="{}")", skipped_) : "",
                     in_seconds(took_), cases_,
                     output_.empty() ? "" : "    <system-out>" + output_ + "</system-out>\n");
}

}  // namespace gatord::support
