#include "server/supervisor/run.hpp"

#include <utility>

#include "server/cli/commands.hpp"
#include "server/daemon/settings_reader.hpp"
#include "support/error.hpp"

namespace gatord::cli {

Subcommand run_command() {
  using support::Option;
  const auto reader = std::make_shared<daemon::SettingsReader>();
  const auto run_options = std::make_shared<supervisor::RunOptions>();
  supervisor::RunOptions& o = *run_options;
  std::vector<Option> options{
      {"--preload", takes::nothing, "Profile an Arm NN application as it is, without loss", support::store(o.preload)},
      {"--preload-library", takes::file, "--preload, with a library built for another Arm NN release",
       support::store(o.preload_library)},
      {"--isolate", takes::nothing, "Use a private network namespace, so that runs cannot collide",
       support::store(o.isolate)},
      {"--timeout", takes::duration, "End the program and its children after this long",
       [&o](const std::string& text) { o.timeout = support::duration_option(text); }},
      {"--linger", takes::duration, "Wait this long for children that outlive the program to connect (2s)",
       [&o](const std::string& text) { o.linger = support::duration_option(text); }},
  };
  for (Option& option : reader->options()) {
    if (option.names == "--daemon") option.use = Option::hidden;
    options.push_back(std::move(option));
  }
  const auto run = [run_options, reader] {
    if (run_options->command.empty())
      throw support::Error("name the program: gatord-mock run [OPTIONS] -- PROGRAM [ARG]...");
    daemon::Settings settings = reader->read();
    if (settings.daemon) throw support::Error("run stays in the foreground; --daemon is for serve");
    return supervisor::run(*run_options, std::move(settings));
  };
  return {.name = "run",
          .help = "Run the program that follows -- against a server, and give a verdict",
          .options = std::move(options),
          .run = run,
          .after_dashes = &o.command,
          .find_results = daemon::add_configured_results};
}

}  // namespace gatord::cli
