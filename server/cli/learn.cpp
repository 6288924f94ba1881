#include "server/compare/learn.hpp"

#include <fmt/format.h>

#include "server/cli/commands.hpp"
#include "server/daemon/settings_reader.hpp"
#include "server/recording/reading.hpp"
#include "support/files/output_file.hpp"
#include "support/text/text.hpp"

namespace gatord::cli {
namespace {

struct LearnOptions {
  std::vector<std::string> recordings;
  std::string output = "-";
  bool times = false;
  mock::Limits limits;
};

int learn(const LearnOptions& options) {
  recording::Reading reading(options.recordings);
  for (const std::string& path : reading.files()) support::OutputFile::refuse_same_file(path, options.output);
  support::OutputFile output(options.output);
  std::vector<std::shared_ptr<const mock::Agent>> runs;
  while (reading.has_more()) {
    const mock::Agent& run = *runs.emplace_back(std::make_shared<const mock::Agent>(reading.next({{options.limits}})));
    if (run.metadata.process_name != runs.front()->metadata.process_name && run.speaks == runs.front()->speaks)
      support::complain(run.source + " is of another program, so only what both have in common is learnt");
    if (run.errors > 0) {
      support::complain(fmt::format("{} is not a good run: it has {}, which dump shows", run.source,
                                    support::counted(run.errors, "error")));
      return support::exit_failed;
    }
    for (const mock::Gap& gap : run.gaps)
      support::complain(fmt::format("{}: nothing is learnt of {}: {}", run.source, gap.subject(), gap.reason));
  }
  output.write_whole(compare::learn(runs, options.times));
  return support::exit_passed;
}

}  // namespace

Subcommand learn_command() {
  using support::store;
  const auto o = std::make_shared<LearnOptions>();
  std::vector<support::Option> options{
      {"recording", takes::file, "Recordings of good runs, or folders of them", store(o->recordings),
       support::Option::one_or_more},
      {"-o,--output", takes::file, "The file to write, in place of standard output", store(o->output)},
      {"--times", takes::nothing, "Add generous bounds on times", store(o->times)},
  };
  daemon::add_limit_options(options, o->limits);
  return {"learn", "Write a command file that holds for good runs", std::move(options), [o] { return learn(*o); }};
}

}  // namespace gatord::cli
