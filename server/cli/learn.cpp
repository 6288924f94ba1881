#include "server/compare/learn.hpp"

#include <fmt/format.h>

#include "server/cli/commands.hpp"
#include "server/daemon/settings_reader.hpp"
#include "server/loader/reading.hpp"
#include "server/verdict/records.hpp"
#include "support/files/output_file.hpp"
#include "support/text/text.hpp"

namespace gatord::cli {
namespace {

struct LearnOptions {
  std::vector<std::string> recordings;
  std::string output = "-";
  std::vector<std::string> allow;
  mock::Labels where;
  bool times = false;
  mock::Limits limits;
};

int learn(const LearnOptions& options) {
  loader::Reading reading(options.recordings, options.where);
  support::OutputFile output(options.output);
  const verdict::ScriptPointer script = script_that_allows(options.allow);
  std::vector<std::shared_ptr<const mock::Agent>> runs;
  while (reading.has_more()) {
    runs.push_back(verdict::record_of(reading.next({{options.limits}}), script).agent);
    const mock::Agent& run = *runs.back();
    for (const mock::Reason& reason : run.verdict.reasons)
      support::complain(fmt::format("{} is not a good run: {}", run.source, reason.message));
    if (!run.passed()) return support::exit_failed;
    for (const mock::Gap& gap : run.gaps)
      support::complain(fmt::format("{}: nothing is learnt of {}: {}", run.source, gap.subject(), gap.reason));
  }
  const compare::Learnt learnt = compare::learn(runs, options.times);
  output.write_whole(learnt.text);
  if (learnt.checks_left_out > 0)
    support::complain(support::counted(learnt.checks_left_out, "check") +
                      " could not be learnt; the file's comments say which, and why");
  return support::exit_passed;
}

}  // namespace

Subcommand learn_command() {
  using support::store;
  const auto o = std::make_shared<LearnOptions>();
  std::vector<support::Option> options{
      {"recording", takes::file, "Recordings of good runs, or folders of them", store(o->recordings),
       support::Option::one_or_more},
      {"-o,--output", takes::output, "The file to write, in place of standard output", store(o->output)},
      daemon::allow_option(o->allow),
      daemon::where_option(o->where),
      {"--times", takes::nothing, "Add generous bounds on times", store(o->times)},
  };
  daemon::add_limit_options(options, o->limits);
  return {"learn", "Write a command file that holds for good runs", std::move(options), [o] { return learn(*o); }};
}

}  // namespace gatord::cli
