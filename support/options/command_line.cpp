#include "support/options/command_line.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <span>

#include <CLI/CLI.hpp>
#include <fmt/ranges.h>

#include "support/error.hpp"
#include "support/files/file.hpp"
#include "support/files/output_file.hpp"
#include "support/files/overwriting.hpp"
#include "support/text/text.hpp"

namespace gatord::support {
namespace {

struct NamedFiles {
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;

  void add(Argument::Role role, const std::string& path) {
    if (role == Argument::input) inputs.push_back(path);
    if (role == Argument::output || role == Argument::result) outputs.push_back(path);
  }
};

/// An unset variable in a script must neither drop its option, nor make the next option its value.
void refuse_missing(const CLI::App& app, const std::string& value) {
  if (value.empty()) throw Error("the value is empty");
  const std::string name = value.substr(0, value.starts_with("--") ? value.find('=') : 2);
  if (name.starts_with('-') && app.get_option_no_throw(name) != nullptr)
    throw Error("the value is missing before " + value);
}

void add_options(CLI::App& app, const std::vector<Option>& options, NamedFiles& files) {
  for (const Option& option : options) {
    if (option.argument.kind == Argument::none) {
      app.add_flag_function(
             option.names, [&option](std::int64_t count) { option.set(count > 0 ? "true" : "false"); }, option.help)
          ->group(option.use == Option::hidden ? "" : app.option_defaults()->get_group());
      continue;
    }
    const auto set_all = [&app, &option, &files](const CLI::results_t& values) {
      for (const std::string& value : values) files.add(option.argument.role, value);
      try {
        for (const std::string& value : values) {
          if (option.use != Option::may_lack_value) refuse_missing(app, value);
          option.set(value);
        }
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

void add_subcommands(CLI::App& app, const std::vector<Subcommand>& subcommands, std::span<char*> words,
                     NamedFiles& files) {
  for (const Subcommand& subcommand : subcommands) {
    CLI::App& added = *app.add_subcommand(subcommand.name, subcommand.help);
    if (subcommand.is_internal) added.group("");
    // Adding every option of every command would be most of a short run.
    if (std::ranges::count(words, subcommand.name) == 0) continue;
    add_options(added, subcommand.options, files);
    add_subcommands(added, subcommand.actions, words, files);
  }
  app.require_subcommand(0, 1);
}

const Subcommand& named(const std::vector<Subcommand>& subcommands, const std::string& word, std::string_view noun) {
  const auto found = std::ranges::find(subcommands, word, &Subcommand::name);
  if (found != subcommands.end()) return *found;
  std::vector<std::string> names;
  names.reserve(subcommands.size());
  for (const Subcommand& subcommand : subcommands) {
    if (!subcommand.is_internal) names.push_back(subcommand.name);
  }
  const std::string near = suggestion(word, names);
  throw Error(fmt::format("unknown {} \"{}\"{}", noun, word,
                          near.empty() ? fmt::format("; did you mean one of {}?", fmt::join(names, ", ")) : near));
}

/// Null if there is none.
const Option* find_option(const Subcommand& command, std::string_view name) {
  for (const Option& option : command.options) {
    if (std::ranges::count(split(option.names, ','), name) > 0) return &option;
  }
  for (const Subcommand& action : command.actions) {
    if (const Option* option = find_option(action, name)) return option;
  }
  return nullptr;
}

/// Moves the first word that is no option and no option's value to the front, and gives its action, or null.
const Subcommand* bring_action_forward(const Subcommand& command, std::span<char*> words) {
  const Option* option = nullptr;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const std::string text = *word;
    const bool is_action = std::ranges::count(command.actions, text, &Subcommand::name) > 0;
    const bool is_value = option != nullptr && option->argument.kind != Argument::none &&
                          (option->use != Option::may_lack_value || !(is_action || text.starts_with('-')));
    option = is_value ? nullptr : find_option(command, text);
    if (is_value || text.starts_with('-')) continue;
    std::rotate(words.begin(), word, word + 1);
    return &named(command.actions, text, "action");
  }
  return nullptr;
}

/// It reads the words by itself, since it has to work on a command line that is wrong.
void discard_earlier_results(const Subcommand& command, std::span<char*> words) {
  GivenPaths given;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string_view word = words[i];
    const std::size_t equals = word.find('=');
    const Option* option = find_option(command, word.substr(0, equals));
    if (option == nullptr || option->argument.kind != Argument::path) continue;
    if (equals != std::string_view::npos)
      given[option->names] = word.substr(equals + 1);
    else if (i + 1 < words.size())
      given[option->names] = words[i + 1];
  }
  if (command.find_results) command.find_results(given);
  std::error_code ignored;
  for (const auto& [names, path] : given) {
    if (find_option(command, split(names, ',').front())->argument.role != Argument::result) continue;
    // A file that is named a second time may be an input.
    const auto is_the_file = [&path = path](std::string_view word) {
      return is_same_file(path, std::string(word.starts_with("--") ? word.substr(word.find('=') + 1) : word));
    };
    if (std::filesystem::exists(path, ignored) && std::ranges::count_if(words, is_the_file) < 2)
      discard_earlier_result(path);
  }
}

/// A shell's `runs/*` names each record beside its recording. Moves the other words to the front, and gives their
/// number.
std::size_t drop_records(const Subcommand& command, std::span<char*> words) {
  const std::set<std::string_view> named(words.begin(), words.end());
  const auto is_spare_record = [&](std::string_view word) {
    return word.ends_with(record_suffix) && named.contains(word.substr(0, word.size() - record_suffix.size()));
  };
  std::size_t kept = 0;
  bool is_value = false;
  for (char* word : words) {
    if (is_value || !is_spare_record(word)) {
      words[kept] = word;
      ++kept;
    }
    const Option* option = word[0] == '-' ? find_option(command, word) : nullptr;
    is_value = option != nullptr && option->argument.kind != Argument::none;
  }
  return kept;
}

/// Hands over the words that are not for the command itself, and gives the number of the others.
std::size_t take_rest(const Subcommand& command, std::span<char*> words) {
  const bool has_option = !command.rest_option.empty();
  const std::vector<std::string_view> marks = split(has_option ? std::string_view(command.rest_option) : "--", ',');
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string_view word = words[i];
    const std::size_t equals = has_option ? word.find('=') : std::string_view::npos;
    if (std::ranges::count(marks, word.substr(0, equals)) == 0) continue;
    std::vector<std::string>& rest = *command.after_dashes;
    if (equals != std::string_view::npos) rest.emplace_back(word.substr(equals + 1));
    rest.insert(rest.end(), words.begin() + static_cast<std::ptrdiff_t>(i) + 1, words.end());
    if (has_option && rest.empty()) throw Error(fmt::format("{} needs a program", word));
    return i;
  }
  return words.size();
}

int parse_and_run(const Program& program, int argc, char** argv) {
  CLI::App app(program.help, program.name);
  app.set_version_flag("--version", program.name + " " GATORD_VERSION);
  NamedFiles files;
  add_options(app, program.bare.options, files);
  add_subcommands(app, program.subcommands, {argv, argv + argc}, files);
  if (argc < 2 && program.subcommands.empty()) return program.bare.run();
  if (argc < 2) {
    write_all(STDERR_FILENO, app.help());
    return exit_unusable;
  }
  const Subcommand* chosen = argv[1][0] == '-' ? nullptr : &named(program.subcommands, argv[1], "command");
  std::string name = program.name;
  if (chosen != nullptr) {
    name += ' ' + chosen->name;
    if (chosen->after_dashes != nullptr) argc = static_cast<int>(take_rest(*chosen, {argv, argv + argc}));
    argc = 2 + static_cast<int>(drop_records(*chosen, {argv + 2, argv + argc}));
    const std::span words(argv + 2, argv + argc);
    const auto is_help = [](std::string_view word) { return word == "-h" || word == "--help"; };
    if (std::ranges::none_of(words, is_help)) discard_earlier_results(*chosen, words);
    if (const Subcommand* action = chosen->actions.empty() ? nullptr : bring_action_forward(*chosen, words)) {
      chosen = action;
      name += ' ' + action->name;
    }
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw Error(fmt::format("{} (see {} --help)", error.what(), name));
  }
  if (chosen != nullptr && !chosen->run) throw Error(fmt::format("name an action (see {} --help)", name));
  if (chosen != nullptr && chosen->after_dashes != nullptr && !chosen->after_dashes->empty())
    files.add(Argument::input, chosen->after_dashes->front());
  refuse_overwriting(files.outputs, files.inputs);
  if (chosen != nullptr) return chosen->run();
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

std::string_view version() { return GATORD_VERSION; }

void complain(std::string_view message) {
  write_all(STDERR_FILENO, std::string(program_invocation_short_name) + ": " + printable(message) + '\n');
}

}  // namespace gatord::support
