#include "server/supervisor/run.hpp"

#include <unistd.h>

#include "server/daemon/service.hpp"
#include "server/supervisor/own_guests.hpp"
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

/// Runtimes that are still at work are no fault. The stream of one that has ended too early has a finding.
preloading::Account account_so_far(preloading::Preload& preload) {
  preloading::Account account = preload.account();
  for (auto& [process, open] : account.events.open_runtimes) open = 0;
  return account;
}

void print_result(const mock::Snapshot& snapshot, const model::Remarks& remarks, const Settings& settings,
                  Service& service) {
  const int stream = settings.quiet ? STDERR_FILENO : STDOUT_FILENO;
  const auto terminal = support::Terminal::of(stream);
  const bool console_works = service.console().finish();
  if (settings.quiet && snapshot.passed()) return;
  if (console_works || settings.quiet) {
    const std::string text = settings.quiet
                                 ? report::verdict_text(snapshot, terminal, report::FailedLines::listed, remarks)
                                 : report::run_text(snapshot, remarks, terminal, settings.layers);
    if (!support::write_all(stream, text)) return;
  }
  // Standard output is stuck or broken, and the verdict must be seen.
  support::write_all(STDERR_FILENO, report::verdict_text(snapshot, support::Terminal::of(STDERR_FILENO),
                                                         report::FailedLines::listed, remarks));
}

}  // namespace

void warn_of_idle_file(const script::Script& script, const std::string& path) {
  const script::Section& top = script.sections.front();
  if (script.lines.empty() && script.sections.size() == 1 && !top.acknowledgement && top.allowed.empty())
    support::complain(path + " has no commands, so only findings are judged");
}

int run(const Launch& launch, Settings settings, const Capture& capture) {
  support::Signals signals(supervised_signals());
  preloading::Preload preload(launch.preload, launch.library());
  const bool asks_for_annotations = settings.takes_annotations();
  OwnGuests guests(choose_sockets(preload.use(), settings), launch.is_isolated);
  Service service(settings, Service::Mode::run, signals, &guests);
  service.announce();
  net::Server& server = service.server();
  const std::shared_ptr<session::Session> own = server.session();
  if (!settings.commands.empty()) warn_of_idle_file(*own->script(), settings.commands);

  const auto deadline = support::deadline_after(capture.length);
  bool has_program_ended = false;
  std::optional<preloading::Account> at_deadline;
  const auto awaits_agents = [&] {
    has_program_ended = true;
    return service.watch_for_agents() || service.agents_left() < settings.agents;
  };
  // The streams end first, at whole packets, so that stopping the program loses nothing of the capture.
  const auto has_to_stop = [&] {
    if (support::Clock::now() < deadline) return service.is_time_to_stop();
    at_deadline = account_so_far(preload);
    serve_until(deadline, service, signals);
    return true;
  };
  const ServerLink link{.catch_up = [&] { server.catch_up(); },
                        .awaits_agents = awaits_agents,
                        .has_to_stop = has_to_stop,
                        .stop_deadline = [&] { return std::min(deadline, service.stop_deadline()); }};
  Outcome program = supervise(launch, preload.variables(own->destination(0, launch.program_name())), signals, link);
  const bool was_stopped_in_time = at_deadline && !program.is_cancelled && (!has_program_ended || program.status == 0);
  if (was_stopped_in_time) {
    program.status = 0;
    program.failure.reset();
  }
  if (!capture.ends_with_processes && !program.is_cancelled) serve_until(deadline, service, signals);
  server.stop();
  // From the request to stop on, new agents were refused, so data can be missing.
  if (service.waits_to_stop() && !program.failure) program.failure = stopped_from_outside;
  program.preload = at_deadline ? *at_deadline : preload.account();
  program.asks_for_annotations = asks_for_annotations;
  program.has_missed_a_peer = guests.has_missed_one();
  program.taken_addresses = own->addresses(0).taken;
  own->end_program(0, program);
  server.write_records();

  model::Remarks remarks = own->remarks(server.snapshot());
  if (at_deadline && !has_program_ended)
    remarks.advice.push_back("The capture ended after " + support::format_duration(capture.length) +
                             " (--max-duration), and the program was stopped then.");
  if (capture.conclude) own->fail(capture.conclude(server.snapshot()));
  const Service::Result result = service.finish(remarks);
  print_result(result.snapshot, remarks, settings, service);
  return program.status != 0 ? program.status : result.exit_status();
}

}  // namespace gatord::supervisor
