#pragma once

#include <cstdint>
#include <string_view>

#include "server/script/command.hpp"

namespace gatord::script {

enum class Syntax : std::uint8_t {
  strict,      ///< Any letter case. A bad line is an error.
  gatordmock,  ///< Upper case only. Words after a command are ignored, and a bad line is passed over.
};

/// Throws as "origin:line: ...".
Script parse_script(std::string_view text, std::string_view origin, Syntax syntax = Syntax::strict);

/// These throw with the reason.
Command parse_command(std::string_view line);
Condition parse_condition(std::string_view text);

}  // namespace gatord::script
