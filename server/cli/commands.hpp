#pragma once

#include <string>
#include <vector>

#include "server/verdict/verdict.hpp"
#include "support/options/command_line.hpp"

namespace gatord::cli {

namespace takes = support::takes;
using support::Subcommand;

Subcommand serve_command();
Subcommand run_command();
Subcommand conform_command();
Subcommand dump_command();
Subcommand list_command();
Subcommand check_command();
Subcommand learn_command();
Subcommand compare_command();
Subcommand diff_command();
Subcommand export_command();
Subcommand ctl_command();
Subcommand gatord_command();
Subcommand supervise_command();
Subcommand environment_command();

/// GatordMock's own command line, which has no subcommand.
Subcommand gatordmock_command();

/// Parses a command file that is only to judge, and warns if it has nothing to judge. Without a path it is empty.
verdict::ScriptPointer parse_checks(const std::string& text, const std::string& path,
                                    const std::vector<std::string>& allow);
inline verdict::ScriptPointer script_that_allows(const std::vector<std::string>& allow) {
  return parse_checks({}, {}, allow);
}

}  // namespace gatord::cli
