#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "server/script/command.hpp"

namespace gatord::script {

/// Throws as "origin:line: ...". `allowed` counts as ALLOW lines at the top of the file.
Script parse_script(std::string_view text, std::string_view origin, Syntax syntax = Syntax::strict,
                    const std::vector<std::string>& allowed = {});
/// For a file that is only to judge: without the lines that send or pause.
Script parse_checks(std::string_view text, std::string_view origin, const std::vector<std::string>& allowed = {});

/// The command of a line that `parse_script` has accepted.
Command parse_accepted_line(std::string_view line, Syntax syntax);

/// These throw with the reason.
Command parse_command(std::string_view line);
Condition parse_condition(std::string_view text);
/// The code after ALLOW.
std::string parse_allowance(std::string_view text);

}  // namespace gatord::script
