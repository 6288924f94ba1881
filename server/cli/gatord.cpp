// gatord's own command line, for scripts that call it.

#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "server/cli/capture_check.hpp"
#include "server/cli/capture_output.hpp"
#include "server/cli/commands.hpp"
#include "server/daemon/settings_reader.hpp"
#include "server/loader/reading.hpp"
#include "server/report/export/apc/catalogue.hpp"
#include "server/supervisor/run.hpp"
#include "server/verdict/records.hpp"
#include "support/error.hpp"
#include "support/files/capture_folder.hpp"
#include "support/files/file.hpp"
#include "support/files/scratch_folder.hpp"
#include "support/text/text.hpp"

namespace gatord::cli {
namespace {

struct GatordOptions {
  std::string output;
  std::string folder;
  supervisor::Launch launch;
  supervisor::Watched watched;
  supervisor::Capture capture;
  daemon::Settings settings;
  std::vector<std::string> idle;  ///< The options and counters that would need the kernel or the hardware.
  std::vector<std::string> prints;
  bool shows_version = false;
};

int print_catalogues(const std::vector<std::string>& names) {
  // Agents declare their counters when they connect, so none is known before a capture.
  const report::ApcCatalogue empty;
  constexpr std::array<std::string_view, 2> files{support::capture::counters_file, support::capture::events_file};
  for (const std::string& name : names)
    support::print(support::choose(name, files) == 0 ? empty.counters_xml() : empty.events_xml());
  return support::exit_passed;
}

/// Gives what is to fail the run.
support::Failure write_capture(const GatordOptions& options, const mock::Snapshot& run, CaptureOutput& output) {
  const verdict::ScriptPointer script = script_that_allows(options.settings.allow);
  const std::unique_ptr<report::Exporter> exporter = output.make_exporter();
  const std::string& recordings = options.settings.record;
  CaptureCheck check(options.settings.capture_counters.value_or(std::vector<std::string>()),
                     !options.launch.command.empty());
  loader::Reading reading(std::filesystem::is_empty(recordings) ? std::vector<recording::StoredRun>()
                                                                : loader::find_runs({recordings}));
  while (reading.has_more()) {
    const recording::StoredRun& stored = reading.next_run();
    mock::Agent agent = reading.next({{.limits = options.settings.limits, .listener = exporter.get()}});
    exporter->end_agent(agent);
    check.add(agent, recording::ending_of(stored) == ingest::Ending::by_agent);
    output.note(stored, *verdict::record_of(std::move(agent), script).agent);
  }
  support::Failure failure = check.failure();
  for (const mock::Reason& reason : run.verdict.reasons) {
    if (reason.code == mock::Reason::run_failed || reason.code == mock::Reason::lost_agent ||
        reason.code == mock::Reason::no_agent)
      output.note_failure(reason.message);
  }
  if (failure) output.note_failure(*failure);
  exporter->finish();
  output.commit();
  return failure;
}

void enter_folder(GatordOptions& options) {
  daemon::Settings& settings = options.settings;
  for (std::string* path : {&settings.commands, &settings.junit, &settings.report}) {
    if (!path->empty() && *path != "-") *path = std::filesystem::absolute(*path);
  }
  if (::chdir(options.folder.c_str()) != 0) support::fail_in_system("--app-cwd: cannot enter " + options.folder);
  ::setenv("PWD", std::filesystem::current_path().c_str(), 1);
}

int act_as_gatord(GatordOptions& options) {
  if (options.shows_version) {
    support::print(fmt::format("gatord-mock {}, in place of gatord 9.7\n", support::version()));
    return support::exit_passed;
  }
  if (!options.prints.empty()) return print_catalogues(options.prints);
  if (options.output.empty())
    throw support::Error(
        "name a capture with --output. Without it gatord waits for Streamline, which gatord-mock cannot serve");
  const bool has_program = !options.launch.command.empty();
  if (has_program && !(options.watched.pids.empty() && options.watched.name.empty()))
    throw support::Error("--app goes with neither --pid nor --wait-process");
  if (!has_program && !options.folder.empty()) throw support::Error("--app-cwd goes with --app");

  std::string path = (std::filesystem::path(options.output) / "").parent_path();
  if (!path.ends_with(support::capture::folder_extension)) path += support::capture::folder_extension;
  CaptureOutput output(path);
  const std::string kept = output.path().string() + ".recordings";
  if (!options.folder.empty()) enter_folder(options);
  // An earlier capture must not pass for that of a run that breaks off.
  output.discard_earlier();
  if (!options.idle.empty())
    support::complain(fmt::format("the kernel and the hardware are not sampled, so these have no effect: {}",
                                  fmt::join(options.idle, ", ")));

  const support::ScratchFolder scratch(output.path().parent_path() / ".gatord-tmp-");
  options.settings.record = scratch.path() / "recordings";
  std::filesystem::create_directory(options.settings.record);
  bool is_written = false;
  options.capture.conclude = [&](const mock::Snapshot& run) {
    try {
      support::Failure failure = write_capture(options, run, output);
      is_written = true;
      return failure;
    } catch (const std::runtime_error& error) {
      std::error_code is_lost;
      std::filesystem::rename(options.settings.record, kept, is_lost);
      return support::Failure(fmt::format("the capture could not be written: {}{}", error.what(),
                                          is_lost ? "" : ". The recordings are in " + kept));
    }
  };
  const int status = has_program ? supervisor::run(options.launch, options.settings, options.capture)
                                 : supervisor::capture_others(options.watched, options.settings, options.capture);
  return is_written ? status : support::exit_unusable;
}

void add_idle_options(std::vector<support::Option>& options, std::vector<std::string>& idle) {
  const auto add = [&](std::string_view names, support::Argument argument) {
    const std::string name(names.substr(names.find(',') + 1));
    const auto note = [&idle, name](const std::string& /*value*/) {
      if (std::ranges::count(idle, name) == 0) idle.push_back(name);
    };
    options.push_back(
        {std::string(names), argument, "Accepted; nothing of this is sampled", note, support::Option::repeated});
  };
  for (const char* names : {"-S,--system-wide",      "-r,--sample-rate",          "-u,--call-stack-unwinding",
                            "-k,--exclude-kernel",   "-f,--use-efficient-ftrace", "-Y,--off-cpu-time",
                            "-I,--inherit",          "-g,--gpu-timeline",         "-O,--disable-cpu-onlining",
                            "-Z,--mmap-pages",       "-M,--metric-group",         "-X,--spe",
                            "-F,--spe-sample-rate",  "-c,--config-xml",           "-s,--session-xml",
                            "-e,--events-xml",       "-E,--append-events-xml",    "-P,--pmus-xml",
                            "-N,--num-pmu-counters", "-z,--smmuv3-model"})
    add(names, takes::text("VALUE"));
  for (const char* names : {"-d,--debug", "-L,--capture-log", "-a,--allow-command", "-D,--disable-kernel-annotations"})
    add(names, takes::nothing);
}

/// Takes a list with commas.
auto for_each_item(const std::function<void(std::string)>& take) {
  return [take](const std::string& list) {
    for (const std::string_view item : support::split(list, ',')) {
      if (!support::trim(item).empty()) take(std::string(support::trim(item)));
    }
  };
}

bool yes_or_no(const std::string& word) {
  constexpr std::array<std::string_view, 8> words{"yes", "no", "y", "n", "true", "false", "1", "0"};
  return support::choose(word, words) % 2 == 0;
}

}  // namespace

Subcommand gatord_command() {
  using support::Option;
  using support::store;
  const auto o = std::make_shared<GatordOptions>();
  const auto set_length = [o](const std::string& text) {
    const support::Duration length = support::duration_option(text);
    o->capture.length = length == support::Duration::zero() ? support::Duration::max() : length;
  };
  const auto add_counter = [o, &counters = o->settings.capture_counters.emplace()](std::string name) {
    const bool is_of_agent = support::lower(name).starts_with(support::lower(protocol::apc::CounterName::prefix));
    (is_of_agent ? counters : o->idle).push_back(std::move(name));
  };
  const auto add_pid = [o](const std::string& text) {
    o->watched.pids.push_back(static_cast<std::uint32_t>(support::count_option(text, 1, INT32_MAX)));
  };
  const auto refuse = [](const char* why) {
    return [why](const std::string& /*value*/) { throw support::Error(why); };
  };
  const auto refuse_android = refuse("gatord-mock cannot start an Android application; use --app for a Linux program");
  std::vector<Option> options{
      {"-o,--output", takes::folder, "The capture to write; .apc is added if the name lacks it", store(o->output)},
      {"-A,--app", takes::text("PROGRAM ARG..."), "Run this program; it takes the rest of the line",
       refuse("put a space before the program")},
      {"-w,--app-cwd", takes::folder, "The program's working folder", store(o->folder)},
      {"-t,--max-duration", takes::duration, "End the capture after this many seconds; 0 is no limit", set_length},
      {"-x,--stop-on-exit", takes::text("yes|no"), "End the capture when the program or the processes end (yes)",
       [o](const std::string& word) { o->capture.ends_with_processes = yes_or_no(word); }},
      {"-Q,--wait-process", takes::text("NAME"), "Follow the process of this name, which something else starts",
       store(o->watched.name)},
      {"-i,--pid", takes::text("PID,..."), "Follow these processes", for_each_item(add_pid), Option::repeated},
      {"-C,--counters", takes::text("NAME,..."), "Of the agents' counters, take only these", for_each_item(add_counter),
       Option::repeated},
      {"-R,--print", takes::text("FILE"), "Print counters.xml or events.xml", for_each_item(store(o->prints)),
       Option::repeated},
      {"-v,-V,--version", takes::nothing, "Print the version", store(o->shows_version)},
      {"--commands", takes::file, "Not gatord's: run this command file", store(o->settings.commands)},
      {"--junit", takes::result, "Not gatord's: write JUnit XML", store(o->settings.junit)},
      {"--report", takes::result, "Not gatord's: write the JSON report", store(o->settings.report)},
      daemon::allow_option(o->settings.allow),
      {"-l,--android-pkg", takes::text("NAME"), "Refused", refuse_android},
      {"-m,--android-activity", takes::text("NAME"), "Refused", refuse_android},
      {"-p,--port", takes::count, "Refused",
       refuse("gatord-mock cannot serve Streamline; write a capture with --output")}};
  add_idle_options(options, o->idle);
  return {.name = "gatord",
          .help = "Take gatord's options, write a capture, and give a verdict",
          .options = std::move(options),
          .run = [o] { return act_as_gatord(*o); },
          .after_dashes = &o->launch.command,
          .rest_option = "-A,--app"};
}

}  // namespace gatord::cli
