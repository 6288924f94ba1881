#include <unistd.h>

#include <algorithm>

#include "server/cli/commands.hpp"
#include "server/daemon/settings_reader.hpp"
#include "server/recording/reading.hpp"
#include "server/report/machine/junit.hpp"
#include "server/script/parser.hpp"
#include "server/script/protocols.hpp"
#include "support/files/input_file.hpp"
#include "support/files/output_file.hpp"

namespace gatord::cli {
namespace {

struct CheckOptions {
  std::vector<std::string> recordings;
  std::string commands;
  std::string junit;
  mock::Limits limits;
};

int check(const CheckOptions& options) {
  const script::Script script = parse_conditions(support::read_text(options.commands), options.commands);
  support::OutputFile::refuse_same_file(options.commands, options.junit);
  std::optional<support::OutputFile> junit;
  if (!options.junit.empty()) junit.emplace(options.junit);

  const auto terminal = support::Terminal::of(STDOUT_FILENO);
  mock::Snapshot all;
  recording::Reading reading(options.recordings);
  for (const std::string& path : reading.files()) support::OutputFile::refuse_same_file(path, options.junit);
  while (reading.has_more()) {
    all.agents.push_back(std::make_shared<const mock::Agent>(
        reading.next({{.limits = options.limits, .warmup = script.longest_warmup}})));
  }
  script::judge_snapshot(script, all);
  if (junit) junit->write_whole(report::junit_xml(all));
  support::print(report::checked_text(all, terminal));
  return all.passed() ? support::exit_passed : support::exit_failed;
}

}  // namespace

script::Script parse_conditions(const std::string& text, const std::string& path) {
  script::Script script = script::parse_script(text, path);
  if (std::ranges::none_of(script.lines, &script::Line::condition))
    support::complain(path + " has no EXPECT or AWAIT, so only findings are judged");
  std::ranges::for_each(script.warnings, support::complain);
  return script;
}

Subcommand check_command() {
  using support::Option;
  using support::store;
  const auto o = std::make_shared<CheckOptions>();
  std::vector<Option> options{
      {"recording", takes::file, "The recordings to judge, each by itself", store(o->recordings), Option::one_or_more},
      {"-f,--file,--commands", takes::file, "The command file with the expectations", store(o->commands),
       Option::required},
      {"--junit", takes::file, "Write JUnit XML", store(o->junit)},
  };
  daemon::add_limit_options(options, o->limits);
  return {"check", "Judge a recording by a command file", std::move(options), [o] { return check(*o); }};
}

}  // namespace gatord::cli
