#include <unistd.h>

#include <csignal>

#include "server/cli/commands.hpp"
#include "server/daemon/service.hpp"

namespace gatord::cli {
namespace {

void show_directories(Service& service) {
  const mock::Snapshot snapshot = service.server().snapshot();
  if (snapshot.agents.empty()) service.console().show("No agent has connected.\n");
  for (const auto& agent : snapshot.agents) {
    if (agent->connected || snapshot.connected() == 0) service.console().show_directory(*agent);
  }
}

int serve(Settings settings) {
  if (settings.listen.empty()) settings.listen = {"127.0.0.1:4242", mock::armnn_address};
  support::raise_descriptor_limit();
  std::optional<Detachment> detachment;
  if (settings.daemon) detachment.emplace();
  Signals signals({SIGINT, SIGTERM, SIGHUP, SIGUSR1});
  Service service(settings, Service::Mode::serve, signals);
  service.announce();
  if (detachment) detachment->ready();

  bool told_to_stop = false;
  while (!told_to_stop && (settings.agents == 0 || service.agents_left() < settings.agents)) {
    const int signal = signals.wait().number;
    if (signal == SIGUSR1) show_directories(service);
    // Log rotation tools send a daemon SIGHUP; in the foreground it means that the terminal has gone.
    told_to_stop =
        service.stop_requested() || signal == SIGINT || signal == SIGTERM || (signal == SIGHUP && !settings.daemon);
  }
  const Service::Result result = service.finish();
  if (!settings.quiet && (!told_to_stop || !result.snapshot.agents.empty())) {
    service.console().show(report::verdict_text(result.snapshot, support::Terminal::of(STDOUT_FILENO),
                                                {result.flushed ? "" : "an output could not be written"}));
  }
  if (!result.flushed) return support::exit_unusable;
  return told_to_stop || result.snapshot.passed() ? support::exit_passed : support::exit_failed;
}

}  // namespace

Subcommand serve_command() {
  const auto reader = std::make_shared<SettingsReader>();
  return {"serve", "Listen for agents (by default on 127.0.0.1:4242 and @gatord_namespace)", reader->options(),
          [reader] { return serve(reader->read()); }};
}

Subcommand gatordmock_command() {
  const auto settings = std::make_shared<Settings>(Settings{
      .listen = {mock::armnn_address}, .gatordmock_syntax = true, .style = report::DirectoryStyle::gatordmock});
  return {.options = {{"-f,--file", "FILE", "GatordMock's command file", support::store(settings->commands)},
                      {"-n,--namespace", "NAME", "The abstract socket's name (gatord_namespace)",
                       [settings](const std::string& name) { settings->listen = {'@' + name}; }},
                      {"-e,--echo", "", "Show each packet", support::store(settings->echo)}},
          .run = [settings] {
            if (settings->commands.empty())
              throw std::runtime_error("give a command file with -f, or a subcommand (see gatord-mock --help)");
            return serve(*settings);
          }};
}

}  // namespace gatord::cli
