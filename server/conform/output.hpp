#pragma once

#include <string>
#include <vector>

#include "server/conform/suite.hpp"
#include "support/terminal/terminal.hpp"

namespace gatord::conform {

std::string list_text(const std::vector<const Case*>& cases, const support::Terminal& terminal);
std::string result_text(const Result& result, const support::Terminal& terminal);
std::string verdict_text(const SuiteResult& suite, const support::Terminal& terminal);

std::string suite_json(const SuiteResult& suite);
/// A *should* that failed is a skipped case unless the suite is strict, so that the file agrees with the exit status.
std::string suite_junit(const SuiteResult& suite);

}  // namespace gatord::conform
