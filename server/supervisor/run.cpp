#include "server/supervisor/run.hpp"

#include <unistd.h>

#include <algorithm>

#include "server/daemon/service.hpp"
#include "server/supervisor/advice.hpp"
#include "server/supervisor/own_guests.hpp"
#include "support/error.hpp"
#include "support/options/command_line.hpp"

namespace gatord::supervisor {
namespace {

using daemon::Service;
using daemon::Settings;
using preloading::Use;

/// The library leads the program to sockets of this run's own. A static program needs the fixed ones, so they are taken
/// too if they are free. Without the library, the run cannot do without those that it is meant for.
net::Guests::Sockets choose_sockets(Use use, Settings& settings) {
  settings.private_sockets = true;
  if (use != Use::none) settings.annotations = false;
  const net::Guests::Sockets if_free{.of_armnn = settings.listen.empty() && use == Use::automatic,
                                     .of_annotations = !settings.takes_annotations()};
  if (!settings.listen.empty()) return if_free;
  settings.listen = {"127.0.0.1:0"};
  if (use == Use::none) settings.listen.emplace_back(mock::armnn_address);
  return if_free;
}

void warn_of_idle_file(const script::Script& script, const std::string& path) {
  const script::Section& top = script.sections.front();
  if (script.lines.empty() && script.sections.size() == 1 && !top.acknowledgement && top.allowed.empty())
    support::complain(path + " has no commands, so only findings are judged");
}

void print_result(const mock::Snapshot& snapshot, const report::Remarks& remarks, const Settings& settings,
                  Service& service) {
  const int stream = settings.quiet ? STDERR_FILENO : STDOUT_FILENO;
  const auto terminal = support::Terminal::of(stream);
  const bool console_works = service.console().finish();
  if (settings.quiet && snapshot.passed()) return;
  if (console_works && !settings.quiet) {
    for (const auto& agent : snapshot.agents) {
      support::write_all(stream, '\n' + report::heading_text(*agent, terminal) +
                                     report::summary_text(*agent, terminal, settings.layers));
    }
  }
  if (console_works || settings.quiet) {
    const auto lines = settings.quiet ? report::FailedLines::listed : report::FailedLines::shown_before;
    const std::error_code error = support::write_all(stream, report::verdict_text(snapshot, terminal, lines, remarks));
    if (!error) return;
  }
  // Standard output is stuck or broken, and the verdict must be seen.
  support::write_all(STDERR_FILENO, report::verdict_text(snapshot, support::Terminal::of(STDERR_FILENO),
                                                         report::FailedLines::listed, remarks));
}

}  // namespace

int run(const Launch& launch, Settings settings) {
  support::Signals signals(supervised_signals());
  preloading::Preload preload(launch.preload, launch.library());
  const bool asks_for_annotations = settings.takes_annotations();
  OwnGuests guests(choose_sockets(preload.use(), settings), launch.is_isolated);
  Service service(settings, Service::Mode::run, signals, &guests);
  service.announce();
  net::Server& server = service.server();
  const verdict::ScriptPointer script = server.script();
  if (!settings.commands.empty()) warn_of_idle_file(*script, settings.commands);

  const preloading::Destination destination = server.destination(launch.program_name());
  const ServerLink link{
      .catch_up = [&] { server.catch_up(); },
      .awaits_agents = [&] { return service.watch_for_agents() || service.agents_left() < settings.agents; },
      .has_to_stop = [&] { return service.is_time_to_stop(); },
      .stop_deadline = [&] { return service.stop_deadline(); }};
  Outcome program = supervise(launch, preload.variables(destination), signals, link);
  server.stop();
  program.peak_memory.include(preload.close_log().memory);
  server.note_program_memory(program.peak_memory);
  const preloading::Result preloaded = preload.result(preloading::Witness::all_of(server.snapshot()));
  server.conclude(program.failure);
  // From the request to stop on, new agents were refused, so data can be missing.
  if (service.waits_to_stop()) server.conclude(stopped_from_outside);
  server.conclude(preloaded.failure);
  server.conclude(guests.failure(program));

  const mock::Snapshot last = server.snapshot();
  report::Remarks remarks{preloaded.advice, preloaded.figures};
  if (asks_for_annotations && std::ranges::count(last.agents, mock::Protocol::annotate, &mock::Agent::speaks) == 0)
    remarks.advice.emplace_back(
        "No annotations came. Arm's client connects only after ANNOTATE_SETUP, from the same network namespace, and "
        "one that was built with TCP_ANNOTATIONS needs --annotations-tcp.");
  if (!last.passed()) {
    const bool selects = destination.selections > (settings.like_gatord ? 1 : 0);
    std::ranges::move(
        advise({last, *script, program, preloaded, server.addresses(), server.taken_addresses(), selects}),
        std::back_inserter(remarks.advice));
  }
  const Service::Result result = service.finish(remarks);
  print_result(result.snapshot, remarks, settings, service);
  return program.status != 0 ? program.status : result.exit_status();
}

}  // namespace gatord::supervisor
