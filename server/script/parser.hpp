#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "server/script/command.hpp"

namespace gatord::script {

enum class Syntax : std::uint8_t {
  strict,      ///< Any letter case. A bad line is an error.
  gatordmock,  ///< Upper case only. Words after a command are ignored, and a bad line is passed over, unless it is a
               ///< check.
};

/// Throws as "origin:line: ...". `allowed` counts as ALLOW lines at the top of the file.
Script parse_script(std::string_view text, std::string_view origin, Syntax syntax = Syntax::strict,
                    const std::vector<std::string>& allowed = {});
/// For a file that is only to judge: without the lines that send or pause.
Script parse_checks(std::string_view text, std::string_view origin, const std::vector<std::string>& allowed = {});

/// These throw with the reason.
Command parse_command(std::string_view line);
Condition parse_condition(std::string_view text);
/// The code after ALLOW.
std::string parse_allowance(std::string_view text);

}  // namespace gatord::script
