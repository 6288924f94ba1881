#include <unistd.h>

#include <algorithm>

#include "server/cli/commands.hpp"
#include "server/daemon/settings_reader.hpp"
#include "server/loader/reading.hpp"
#include "server/report/machine/exit_status.hpp"
#include "server/report/machine/junit.hpp"
#include "server/script/parser.hpp"
#include "server/verdict/records.hpp"
#include "support/files/input_file.hpp"
#include "support/files/output_file.hpp"

namespace gatord::cli {
namespace {

struct CheckOptions {
  std::vector<std::string> recordings;
  std::string commands;
  std::vector<std::string> allow;
  mock::Labels where;
  std::string junit;
  mock::Limits limits;
};

int check(const CheckOptions& options) {
  const verdict::ScriptPointer script =
      parse_checks(support::read_text(options.commands), options.commands, options.allow);
  std::optional<support::OutputFile> junit;
  if (!options.junit.empty()) junit.emplace(options.junit);

  const auto terminal = support::Terminal::of(STDOUT_FILENO);
  ledger::Selection agents;
  loader::Reading reading(options.recordings, options.where);
  const recording::ReadOptions read_options{{.limits = options.limits, .warmup = script->longest_warmup}};
  while (reading.has_more()) agents.records.push_back(verdict::checked(reading.next(read_options), script));
  const mock::Snapshot all = verdict::judge(agents, script, {.program_memory = reading.program_memory()});
  if (junit) junit->write_whole(report::junit_xml(all));
  support::print(report::checked_text(all, terminal));
  return report::exit_status(all.verdict);
}

}  // namespace

verdict::ScriptPointer parse_checks(const std::string& text, const std::string& path,
                                    const std::vector<std::string>& allow) {
  auto script = std::make_shared<const script::Script>(script::parse_checks(text, path, allow));
  const bool has_condition = std::ranges::any_of(script->lines.outlines(), &script::Outline::has_condition);
  if (!path.empty() && !has_condition && script->sections.size() == 1)
    support::complain(path + " has no EXPECT or AWAIT, so only findings are judged");
  return script;
}

Subcommand check_command() {
  using support::Option;
  using support::store;
  const auto o = std::make_shared<CheckOptions>();
  std::vector<Option> options{
      {"recording", takes::file, "The recordings, profiles or captures to judge, or folders of them",
       store(o->recordings), Option::one_or_more},
      {"-f,--file,--commands", takes::file, "The command file with the expectations", store(o->commands),
       Option::required},
      daemon::allow_option(o->allow),
      daemon::where_option(o->where),
      {"--junit", takes::result, "Write JUnit XML", store(o->junit)},
  };
  daemon::add_limit_options(options, o->limits);
  return {"check", "Judge a recording by a command file", std::move(options), [o] { return check(*o); }};
}

}  // namespace gatord::cli
