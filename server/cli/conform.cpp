#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <optional>

#include <fmt/format.h>

#include "server/cli/commands.hpp"
#include "server/conform/output.hpp"
#include "server/conform/suite.hpp"
#include "server/script/names.hpp"
#include "server/supervisor/agent_link.hpp"
#include "server/supervisor/isolation.hpp"
#include "server/supervisor/supervisor.hpp"
#include "support/files/output_file.hpp"

namespace gatord::cli {
namespace {

struct ConformOptions {
  bool list = false;
  std::vector<std::string> only;
  bool isolate = false;
  bool preload = false;
  std::string preload_library;
  std::string report;
  std::string junit;
  std::string record;
  supervisor::LinkOptions link;
  conform::SuiteOptions suite;
};

std::vector<const conform::Case*> chosen_cases(const std::vector<std::string>& patterns) {
  std::vector<std::string_view> ids;
  for (const conform::Case& one : conform::all_cases()) ids.push_back(one.id);
  std::vector<bool> wanted(ids.size(), patterns.empty());
  for (const std::string& pattern : patterns) {
    const std::vector<std::size_t> matches = script::match_names(pattern, ids);
    if (matches.empty()) throw support::Error("--only: " + script::Suggester().no_match("case", pattern, ids));
    for (const std::size_t match : matches) wanted[match] = true;
  }
  std::vector<const conform::Case*> cases;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (wanted[i]) cases.push_back(&conform::all_cases()[i]);
  }
  return cases;
}

/// One recording for each connection, beside those of earlier suites.
class ConformRecorder {
 public:
  explicit ConformRecorder(const std::string& folder) : folder_(folder) {
    std::filesystem::create_directories(folder_);
  }

  support::Sink begin(std::string_view case_id) {
    end();
    ++count_;
    std::filesystem::path path = folder_ / fmt::format("{:02}-{}.pipe", count_, case_id);
    for (int attempt = 2; exists(symlink_status(path)); ++attempt)
      path = folder_ / fmt::format("{:02}-{}_{}.pipe", count_, case_id, attempt);
    support::OutputFile& file = file_.emplace(path);
    return [&file](std::string_view bytes) { file.write(bytes); };
  }
  void end() {
    if (file_) file_->commit();
  }

 private:
  std::filesystem::path folder_;
  std::optional<support::OutputFile> file_;
  int count_ = 0;
};

int run_conformance(ConformOptions options) {
  const auto terminal = support::Terminal::of(STDOUT_FILENO);
  const std::vector<const conform::Case*> cases = chosen_cases(options.only);
  if (options.list) {
    support::print(list_text(cases, terminal));
    return support::exit_passed;
  }
  const bool listens = !options.link.listen.empty();
  const bool preloads = options.preload || !options.preload_library.empty();
  if (listens != options.link.command.empty())
    throw support::Error("name one agent: gatord-mock conform -- PROGRAM [ARG]..., or --listen ADDR");
  if (listens && (preloads || options.isolate))
    throw support::Error("--preload and --isolate are for a program that conform starts, and not for --listen");

  std::optional<support::OutputFile> report;
  std::optional<support::OutputFile> junit;
  std::optional<ConformRecorder> recorder;
  if (!options.report.empty()) report.emplace(options.report);
  if (!options.junit.empty()) junit.emplace(options.junit);
  if (!options.record.empty())
    options.suite.record = std::bind_front(&ConformRecorder::begin, &recorder.emplace(options.record));
  if (options.isolate) supervisor::isolate_network();
  options.link.on_armnn_socket = !listens && !preloads;
  options.suite.on_result = [&](const conform::Result& result) { support::print(result_text(result, terminal)); };

  support::Signals signals({SIGINT, SIGTERM, SIGHUP, SIGQUIT});
  preloading::Preload preload(preloads ? preloading::Use::required : preloading::Use::none,
                              supervisor::Launch{.preload_library = options.preload_library}.library());
  options.link.variables = preload.variables({});
  conform::SuiteResult suite;
  int status = 0;
  try {
    suite = run_suite(cases, *supervisor::make_agent_link(options.link, signals), options.suite);
    status = suite.passed() ? support::exit_passed : support::exit_failed;
  } catch (const supervisor::Interrupted& interrupted) {
    suite.failure = fmt::format("cancelled by signal {}", interrupted.signal);
    status = 128 + interrupted.signal;
  }
  if (recorder) recorder->end();
  if (report) report->write_whole(suite_json(suite));
  if (junit) junit->write_whole(suite_junit(suite));
  support::print(verdict_text(suite, terminal));
  return status;
}

}  // namespace

Subcommand conform_command() {
  using support::Option;
  using support::store;
  const auto o = std::make_shared<ConformOptions>();
  std::vector<Option> options{
      {"--list", takes::nothing, "List the cases, and run none", store(o->list)},
      {"--only", takes::text("GLOB"), "Run the cases whose ids match; may be repeated", store(o->only),
       Option::repeated},
      {"--strict", takes::nothing, "Fail on a should as well as on a must", store(o->suite.strict)},
      {"--job", takes::text("ID"), "The object id of a job that the agent keeps running; its captures must then come",
       [o](const std::string& text) { o->suite.job = support::count_option(text, 0, UINT64_MAX); }},
      {"--listen", takes::text("ADDR"), "Test an agent that connects here by itself", store(o->link.listen)},
      {"--isolate", takes::nothing, "Use a private network namespace, so that suites cannot collide",
       store(o->isolate)},
      {"--preload", takes::nothing, "Turn on profiling in an Arm NN application, as run does", store(o->preload)},
      {"--preload-library", takes::file, "--preload, with this copy of the library", store(o->preload_library)},
      {"--report", takes::result, "Write the results as JSON", store(o->report)},
      {"--junit", takes::result, "Write JUnit XML", store(o->junit)},
      {"--record", takes::folder, "Write one recording per connection into this folder", store(o->record)},
      {"--start-timeout", takes::duration, "Wait this long for the agent to connect (20s; with --listen, 60s)",
       [o](const std::string& text) { o->link.start_timeout = support::duration_option(text); }},
      {"--answer-timeout", takes::duration, "Wait this long for each answer (4s)",
       [o](const std::string& text) { o->suite.timeout = support::duration_option(text); }},
  };
  return {"conform", "Drive the agent that follows -- through the protocol, and judge each requirement",
          std::move(options), [o] { return run_conformance(*o); }, &o->link.command};
}

}  // namespace gatord::cli
