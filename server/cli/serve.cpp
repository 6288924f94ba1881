#include "server/daemon/serve.hpp"

#include "gatord/mock/mock_server.hpp"
#include "server/cli/commands.hpp"
#include "server/daemon/settings_reader.hpp"
#include "support/error.hpp"

namespace gatord::cli {

Subcommand serve_command() {
  const auto reader = std::make_shared<daemon::SettingsReader>();
  return {.name = "serve",
          .help = "Listen for agents (by default on 127.0.0.1:4242 and @gatord_namespace)",
          .options = reader->options(),
          .run = [reader] { return serve(reader->read()); },
          .find_results = daemon::add_configured_results};
}

Subcommand gatordmock_command() {
  const auto settings = std::make_shared<daemon::Settings>(daemon::Settings{
      .listen = {mock::armnn_address}, .gatordmock_syntax = true, .style = report::DirectoryStyle::gatordmock});
  return {.options = {{"-f,--file", takes::file, "GatordMock's command file", support::store(settings->commands)},
                      {"-n,--namespace", takes::text("NAME"), "The abstract socket's name (gatord_namespace)",
                       [settings](const std::string& name) { settings->listen = {'@' + name}; }},
                      {"-e,--echo", takes::nothing, "Show each packet", support::store(settings->echo)}},
          .run = [settings] {
            if (settings->commands.empty())
              throw support::Error("give a command file with -f, or a subcommand (see gatord-mock --help)");
            return serve(*settings);
          }};
}

}  // namespace gatord::cli
