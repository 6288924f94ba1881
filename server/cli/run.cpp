#include "server/supervisor/run.hpp"

#include <fcntl.h>

#include <utility>

#include "server/cli/commands.hpp"
#include "server/daemon/settings_reader.hpp"
#include "server/supervisor/isolation.hpp"
#include "server/supervisor/remote_run.hpp"
#include "support/error.hpp"
#include "support/files/file.hpp"
#include "support/text/json_writer.hpp"

namespace gatord::cli {
namespace {

using preloading::Use;
using support::Option;
using support::store;

std::vector<Option> launch_options(supervisor::Launch& launch) {
  const auto choose = [&launch](Use use) {
    if (launch.preload != Use::automatic && launch.preload != use)
      throw support::Error("--no-preload goes with neither --preload nor --preload-library");
    launch.preload = use;
  };
  const auto flag_for = [choose](Use use) {
    return [choose, use](const std::string& value) {
      if (value == "true") choose(use);
    };
  };
  const auto set_library = [&launch, choose](const std::string& path) {
    launch.preload_library = path;
    choose(Use::required);
  };
  return {
      {"--preload", takes::nothing, "Fail unless the preload library takes effect, and let it cure faults too",
       flag_for(Use::required)},
      {"--no-preload", takes::nothing, "Leave the preload library out", flag_for(Use::none)},
      {"--preload-library", takes::file, "--preload, with this copy of the library", set_library},
      {"--timeout", takes::duration, "End the program and its children after this long",
       [&launch](const std::string& text) { launch.timeout = support::duration_option(text); }},
      {"--linger", takes::duration, "Wait this long for children that outlive the program to connect (2s)",
       [&launch](const std::string& text) { launch.linger = support::duration_option(text); }},
  };
}

void require_program(const supervisor::Launch& launch) {
  if (launch.command.empty()) throw support::Error("name the program: gatord-mock run [OPTIONS] -- PROGRAM [ARG]...");
}

}  // namespace

Subcommand run_command() {
  struct RunOptions {
    supervisor::Launch launch;
    daemon::SettingsReader reader;
  };
  const auto o = std::make_shared<RunOptions>();
  std::vector<Option> options = launch_options(o->launch);
  options.push_back({"--isolate", takes::nothing,
                     "Use a private network namespace, as static programs in parallel need",
                     store(o->launch.is_isolated)});
  for (Option& option : o->reader.options()) {
    if (option.names == "--daemon") option.use = Option::hidden;
    options.push_back(std::move(option));
  }
  const auto run = [o] {
    require_program(o->launch);
    daemon::Settings settings = o->reader.read();
    if (settings.daemon) throw support::Error("run stays in the foreground; --daemon is for serve");
    if (o->launch.is_isolated) supervisor::isolate_network();
    return supervisor::run(o->launch, std::move(settings));
  };
  return {.name = "run",
          .help = "Run the program that follows -- against a server, and give a verdict",
          .options = std::move(options),
          .run = run,
          .after_dashes = &o->launch.command,
          .find_results = daemon::add_configured_results};
}

Subcommand supervise_command() {
  struct SuperviseOptions {
    supervisor::Launch launch{.signals_are_final = true};
    supervisor::RemoteServer server;
    std::string result;
  };
  const auto o = std::make_shared<SuperviseOptions>();
  std::vector<Option> options = launch_options(o->launch);
  options.insert(
      options.end(),
      {{"--server", takes::path, "Its control socket, or its URL", store(o->server.api), Option::required},
       {"--address", takes::text("ADDR"), "Where agents reach it", store(o->server.address), Option::required},
       {"--shared", takes::nothing, "It has the agents of other tests too", store(o->server.is_shared)},
       {"--hide-token", takes::nothing, "Keep GATORD_HTTP_TOKEN from the program", store(o->server.hides_token)},
       {"--result", takes::file, "Write how it went to this file, which exists, as JSON", store(o->result),
        Option::required}});
  const auto run = [o] {
    require_program(o->launch);
    const support::Descriptor result(::open(o->result.c_str(), O_WRONLY | O_CLOEXEC));
    if (!result) support::fail_in_system("cannot write " + o->result);
    if (const std::error_code error = support::write_all(result.get(), supervisor::run_against(o->server, o->launch)))
      support::fail_in_system("cannot write " + o->result, error);
    return support::exit_passed;
  };
  return {.name = "supervise",
          .help = "For the Python package: run a program as run does, against a server that is running",
          .options = std::move(options),
          .run = run,
          .after_dashes = &o->launch.command,
          .is_internal = true};
}

Subcommand environment_command() {
  const auto run = [] {
    const std::filesystem::path library = supervisor::own_library("redirect");
    if (!std::filesystem::exists(library)) throw support::Error("there is no " + library.string());
    support::print(support::json_object([&](support::JsonWriter& json) {
      for (const auto& [name, value] : preloading::variables_to_load(library)) json.field(name, value);
    }));
    return support::exit_passed;
  };
  return {.name = "environment",
          .help = "For the Python package: print the variables that load libgatord-redirect.so",
          .run = run,
          .is_internal = true};
}

}  // namespace gatord::cli
