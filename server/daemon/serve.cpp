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
    return;  // It is in the log, and a signal has nobody else to tell.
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
  if (background) background->ready();

  // In the foreground, SIGHUP means that the terminal has gone.
  const bool is_daemon = settings.daemon || !support::environment("NOTIFY_SOCKET").empty();
  bool told_to_stop = false;
  while (!told_to_stop && (settings.agents == 0 || service.agents_left() < settings.agents)) {
    const int signal =
        signals
            .wait(service.waits_to_stop() ? std::optional<support::Duration>(std::chrono::milliseconds(5))
                                          : std::nullopt)
            .number;
    if (signal == SIGUSR1) show_directories(service);
    if (signal == SIGHUP && is_daemon) reload(service);
    told_to_stop =
        service.stop_requested() || signal == SIGINT || signal == SIGTERM || (signal == SIGHUP && !is_daemon);
  }
  const mock::Snapshot last = service.server().stop();
  report::RunFacts facts{missing_agents(settings, service.agents_left())};
  const Service::Result result = service.finish(facts);
  if (!facts.failure && !result.flushed) facts.failure = "an output could not be written";
  const bool gives_verdict = !told_to_stop || settings.agents > 0;
  if (!settings.quiet && (gives_verdict || !last.agents.empty() || last.agents_lost > 0)) {
    service.console().show(report::verdict_text(result.snapshot, support::Terminal::of(STDOUT_FILENO), facts));
  }
  if (!result.flushed) return support::exit_unusable;
  return !gives_verdict || (last.passed() && !facts.failure) ? support::exit_passed : support::exit_failed;
}

}  // namespace gatord::daemon
