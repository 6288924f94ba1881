#include "server/daemon/serve.hpp"

#include <unistd.h>

#include <csignal>

#include "server/daemon/service.hpp"
#include "support/files/file.hpp"
#include "support/options/command_line.hpp"

namespace gatord::daemon {
namespace {

void show_directories(Service& service) {
  const mock::Snapshot snapshot = service.server().snapshot();
  if (snapshot.agents.empty()) service.console().show("No agent has connected.\n");
  for (const auto& agent : snapshot.agents) {
    if (agent->connected || snapshot.connected() == 0) service.console().show_directory(*agent);
  }
}

void reload(Service& service) {
  try {
    service.reload();
  } catch (const support::Error&) {
    return;  // The error is in the log, and the sender of a signal cannot be answered.
  }
}

void serve_until_stop(Service& service, support::Signals& signals, const Settings& settings) {
  const bool is_daemon = settings.daemon || !support::environment("NOTIFY_SOCKET").empty();
  bool was_interrupted = false;
  while (!service.is_time_to_stop()) {
    const int signal = signals.wait_until(service.stop_deadline()).number;
    const bool is_interrupt = signal == SIGINT || signal == SIGTERM;
    if (signal == SIGUSR1) {
      show_directories(service);
    } else if (signal == SIGHUP && is_daemon) {
      reload(service);
    } else if (signal == SIGHUP) {
      // The terminal has gone. That can bring several signals, so a second one does not hasten the stop.
      service.request_stop(std::nullopt);
    } else if (is_interrupt && was_interrupted) {
      service.request_stop(support::Duration::zero());
    } else if (is_interrupt) {
      was_interrupted = true;
      if (service.server().ledger().count({}).connected > 0) support::Signals::drop_repeat(signal);
      service.request_stop(std::nullopt);
    }
    const bool enough_have_left = settings.agents > 0 && service.agents_left() >= settings.agents;
    if (enough_have_left && !service.waits_to_stop()) service.request_stop(std::nullopt);
  }
}

}  // namespace

int serve(Settings settings) {
  if (settings.listen.empty()) settings.listen = {"127.0.0.1:4242", mock::armnn_address};
  support::raise_descriptor_limit();
  std::optional<Background> background;
  if (settings.daemon) background.emplace();
  support::Signals signals({SIGINT, SIGTERM, SIGHUP, SIGUSR1});
  Service service(settings, Service::Mode::serve, signals);
  service.announce();
  notify_systemd("READY=1");
  if (background) background->ready();

  serve_until_stop(service, signals, settings);
  notify_systemd("STOPPING=1");
  const Service::Result result = service.finish();
  const mock::Snapshot& last = result.snapshot;
  const bool is_judged = service.owes_verdict();
  if (!settings.quiet && (is_judged || !last.agents.empty() || last.agents_lost > 0))
    service.console().show(report::verdict_text(last, support::Terminal::of(STDOUT_FILENO)));
  return is_judged || !result.flushed ? result.exit_status() : support::exit_passed;
}

}  // namespace gatord::daemon
