#include "support/options/command_line.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include <CLI/CLI.hpp>
#include <fmt/ranges.h>

#include "support/error.hpp"
#include "support/files/file.hpp"
#include "support/text/text.hpp"

namespace gatord::support {
namespace {

void add_options(CLI::App& app, const std::vector<Option>& options) {
  for (const Option& option : options) {
    if (option.argument.kind == Argument::none) {
      app.add_flag_function(
             option.names, [&option](std::int64_t count) { option.set(count > 0 ? "true" : "false"); }, option.help)
          ->group(option.use == Option::hidden ? "" : app.option_defaults()->get_group());
      continue;
    }
    const auto set_all = [&option](const CLI::results_t& values) {
      try {
        for (const std::string& value : values) option.set(value);
      } catch (const std::runtime_error& error) {
        throw CLI::ValidationError(option.names, error.what());
      }
      return true;
    };
    CLI::Option* added = app.add_option(option.names, set_all, option.help)->type_name(option.argument.placeholder);
    added->required((option.use & Option::required) != 0);
    if (option.use == Option::may_lack_value) added->expected(0, 1);
    if ((option.use & Option::repeated) == 0) continue;
    if (added->get_positional())
      added->expected(1, -1)->allow_extra_args();
    else
      added->take_all();
  }
}

/// Otherwise the next file or socket to be opened would receive what is meant for a closed standard stream.
void occupy_standard_descriptors() {
  for (int number = 0; number <= STDERR_FILENO; ++number) {
    if (::fcntl(number, F_GETFD) < 0) ::open("/dev/null", O_RDWR);
  }
}

int parse_and_run(const Program& program, int argc, char** argv) {
  CLI::App app(program.help, program.name);
  app.set_version_flag("--version", program.name + " " GATORD_VERSION);
  app.require_subcommand(0, 1);
  add_options(app, program.bare.options);
  std::vector<std::string> names;
  for (const Subcommand& subcommand : program.subcommands) {
    add_options(*app.add_subcommand(subcommand.name, subcommand.help), subcommand.options);
    names.push_back(subcommand.name);
  }
  if (argc < 2 && names.empty()) return program.bare.run();
  if (argc < 2) {
    write_all(STDERR_FILENO, app.help());
    return exit_unusable;
  }
  const std::string first = argv[1];
  const auto chosen = std::ranges::find(program.subcommands, first, &Subcommand::name);
  const bool named = chosen != program.subcommands.end();
  if (!named && !first.starts_with('-')) {
    const std::string near = suggestion(first, names);
    throw Error(fmt::format("unknown command \"{}\"{}", first,
                            near.empty() ? fmt::format("; did you mean one of {}?", fmt::join(names, ", ")) : near));
  }
  if (char** dashes = std::find(argv, argv + argc, std::string_view("--"));
      named && chosen->after_dashes != nullptr && dashes != argv + argc) {
    chosen->after_dashes->assign(dashes + 1, argv + argc);
    argc = static_cast<int>(dashes - argv);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw Error(error.what() + (" (see " + program.name + (named ? " " + first : "") + " --help)"));
  }
  if (named) return chosen->run();
  if (!program.bare.run || !app.get_subcommands().empty()) throw Error("the command comes before its options");
  return program.bare.run();
}

}  // namespace

int run_program(const Program& program, int argc, char** argv) {
  occupy_standard_descriptors();
  try {
    return parse_and_run(program, argc, argv);
  } catch (const std::exception& error) {
    complain(error.what());
    return exit_unusable;
  }
}

void complain(std::string_view message) {
  write_all(STDERR_FILENO, std::string(program_invocation_short_name) + ": " + printable(message) + '\n');
}

}  // namespace gatord::support
