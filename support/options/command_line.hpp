#pragma once

// Subcommands describe themselves with these plain values, so that only one file has to compile CLI11.

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace gatord::support {

inline constexpr int exit_passed = 0;
inline constexpr int exit_failed = 1;
inline constexpr int exit_unusable = 2;
inline constexpr int exit_undecided = 3;

/// What follows an option.
struct Argument {
  enum Kind : unsigned char { none, text, number, path };
  /// No output may be an input or another output. A result is an output with a verdict, and an earlier run's is removed
  /// before anything can go wrong.
  enum Role : unsigned char { other, input, output, result };
  Kind kind;
  const char* placeholder;  ///< What help calls it.
  Role role = other;
};

namespace takes {
inline constexpr Argument nothing{Argument::none, ""};  ///< The option is set to "true".
inline constexpr Argument file{Argument::path, "FILE", Argument::input};
inline constexpr Argument output{Argument::path, "FILE", Argument::output};
inline constexpr Argument result{Argument::path, "FILE", Argument::result};
inline constexpr Argument folder{Argument::path, "DIR"};
inline constexpr Argument path{Argument::path, "PATH"};
inline constexpr Argument count{Argument::number, "N"};
inline constexpr Argument size{Argument::number, "SIZE"};
inline constexpr Argument duration{Argument::number, "DURATION"};
constexpr Argument text(const char* placeholder) { return {Argument::text, placeholder}; }
}  // namespace takes

struct Option {
  enum Use : unsigned char {
    optional = 0,
    required = 1,
    repeated = 2,
    one_or_more = required | repeated,
    hidden = 4,
    may_lack_value = 8
  };

  std::string names;  ///< "-f,--file", or a bare name for a positional argument.
  Argument argument;
  std::string help;
  std::function<void(const std::string&)> set;  ///< May throw, to refuse the value.
  Use use = optional;
};

/// By the names of their options.
using GivenPaths = std::map<std::string, std::string>;

struct Subcommand {
  std::string name;
  std::string help;
  std::vector<Option> options;
  std::function<int()> run;
  std::vector<std::string>* after_dashes = nullptr;  ///< If set, receives all that follows `--`, unparsed.
  /// In place of options and `run`: subcommands of its own, whose options may come before or after their name.
  std::vector<Subcommand> actions{};
  /// Adds the results that are named elsewhere, as in a configuration file. It runs before anything is checked.
  std::function<void(GivenPaths&)> find_results{};
  bool is_internal = false;  ///< No help or message names it.
  /// If set, this option takes the place of `--`. It is among the options too, for the help.
  std::string rest_option{};
};

inline auto store(std::string& target) {
  return [&target](const std::string& value) { target = value; };
}
inline auto store(std::vector<std::string>& target) {
  return [&target](const std::string& value) { target.push_back(value); };
}
inline auto store(bool& target) {
  return [&target](const std::string& value) { target = value == "true"; };
}

struct Program {
  std::string name;
  std::string help;
  std::vector<Subcommand> subcommands;
  Subcommand bare;  ///< Runs when options come without a subcommand. May be empty.
};

/// Parses the arguments and runs what they name. An exception becomes a message and `exit_unusable`.
int run_program(const Program& program, int argc, char** argv);

/// Of this project.
std::string_view version();

/// Prints "program: message" on standard error.
void complain(std::string_view message);

}  // namespace gatord::support
