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
    std::optional<std::string> server;
  };
  const auto o = std::make_shared<RunOptions>();
  std::vector<Option> options = launch_options(o->launch);
  options.push_back({"--isolate", takes::nothing,
                     "Use a private network namespace, as static programs in parallel need",
                     store(o->launch.is_isolated)});
  options.push_back({"--server", takes::text("PATH|URL"),
                     "Run in a session of this server: its control socket, or http://HOST:PORT",
                     [o](const std::string& text) { o->server = text; }});
  for (Option& option : o->reader.options()) {
    if (option.names == "--daemon") option.use = Option::hidden;
    options.push_back(std::move(option));
  }
  const auto run = [o] {
    require_program(o->launch);
    daemon::Settings settings = o->reader.read();
    if (settings.daemon) throw support::Error("run stays in the foreground; --daemon is for serve");
    if (o->server) return supervisor::run_on_server(*o->server, o->launch, settings);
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
    supervisor::Launch launch{.is_of_fixture = true};
    std::string server;
    std::vector<std::string> fallbacks;
    std::string session;
    std::uint64_t part = 0;
    bool hides_token = false;
    int pid_output = -1;
    int result_output = -1;
  };
  const auto o = std::make_shared<SuperviseOptions>();
  const auto take_descriptor = [](int& target) {
    return [&target](const std::string& text) {
      target = static_cast<int>(support::count_option(text, 0, INT32_MAX));
      ::fcntl(target, F_SETFD, FD_CLOEXEC);
    };
  };
  std::vector<Option> options = launch_options(o->launch);
  options.insert(
      options.end(),
      {{"--server", takes::path, "Its control socket, or its URL", store(o->server), Option::required},
       {"--fallback", takes::path, "The same, for when it is stopping", store(o->fallbacks)},
       {"--session", takes::text("TOKEN"), "The test's session", store(o->session), Option::required},
       {"--part", takes::count, "The program's part of it",
        [o](const std::string& text) { o->part = support::count_option(text, 1, UINT32_MAX); }, Option::required},
       {"--hide-token", takes::nothing, "Keep GATORD_HTTP_TOKEN from the program", store(o->hides_token)},
       {"--pid-to", takes::count, "Write the program's pid to this descriptor, and close it",
        take_descriptor(o->pid_output), Option::required},
       {"--result-to", takes::count, "Write how it went to this descriptor, as JSON", take_descriptor(o->result_output),
        Option::required}});
  const auto run = [o] {
    require_program(o->launch);
    const control::RemoteSession session(control::Client(o->server, {.session = o->session}, o->fallbacks), o->part);
    supervisor::Variables extra;
    if (o->hides_token) extra["GATORD_HTTP_TOKEN"] = "";
    const auto tell_pid = [o](pid_t program) {
      support::write_all(support::Descriptor(o->pid_output).get(), std::to_string(program));
    };
    const std::string result = supervisor::run_for_fixture(session, o->launch, extra, tell_pid);
    if (const std::error_code error = support::write_all(o->result_output, result))
      support::fail_in_system("cannot write the result", error);
    return support::exit_passed;
  };
  return {.name = "supervise",
          .help = "For the Python package: run a program as run does, in a session",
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
