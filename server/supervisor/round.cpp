#include "server/supervisor/round.hpp"

#include <fcntl.h>
#include <sched.h>

#include <csignal>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "protocol/preload/clock_contract.hpp"

namespace gatord::supervisor {
namespace {

constexpr int first_failed = 101;
constexpr int second_failed = 102;

std::string shell_word(std::string_view text) {
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
  return word + '\'';
}

/// The clock library goes only into the command. Its server must keep the real time, and the other cores.
std::string line_of(const Round::Side& side, const std::string& clock_library) {
  std::vector<std::string> words{std::filesystem::read_symlink("/proc/self/exe"), "run", "--quiet"};
  words.insert(words.end(), side.options.begin(), side.options.end());
  words.insert(words.end(), {"--", "/bin/sh", "-c", R"(LD_PRELOAD="$LD_PRELOAD:$1" exec /bin/sh -c "$2")", "sh",
                             clock_library, side.command});
  for (std::string& word : words) word = shell_word(word);
  return fmt::format("{} </dev/null >{} 2>&1", fmt::join(words, " "), shell_word(side.output.string()));
}

}  // namespace

RoundEnd run_round(const Round& round, support::Duration timeout, support::Signals& signals,
                   const std::function<void()>& on_tick) {
  const std::filesystem::path library = own_library("clock");
  const support::Descriptor library_file(::open(library.c_str(), O_RDONLY | O_CLOEXEC));
  if (!library_file) support::fail_in_system("cannot open " + library.string());
  const std::string path =
      preloading::fits_in_list(library) ? library.string() : preloading::path_for_others(library_file);
  const std::string first = line_of(round.sides[0], path);
  const std::string second = line_of(round.sides[1], path);
  const std::string script =
      round.is_at_once ? fmt::format("{} & {}; s=$?; wait $! || exit {}; [ $s = 0 ] || exit {}", first, second,
                                     first_failed, second_failed)
                       : fmt::format("{} || exit {}; {} || exit {}", first, first_failed, second, second_failed);
  const Variables variables{{preload::clock_variable, round.sets_clock ? "1" : ""},
                            {preload::core_variable, round.is_at_once ? std::to_string(::sched_getcpu()) : ""},
                            {preload::habits_variable, round.habits}};
  const auto tick = [&] {
    on_tick();
    return false;
  };
  const Outcome outcome = supervise({.command = {"/bin/sh", "-c", script}, .timeout = timeout, .linger = {}}, variables,
                                    signals, {.has_to_stop = tick});
  // What a command leaves running would disturb the next one.
  ProcessTree::signal_all(SIGKILL);
  if (outcome.timed_out) return {.timed_out = true};
  if (!outcome.has_failed_by_itself || outcome.fatal_signal != 0) return {.interruption = outcome.status};
  return {.failed_side = outcome.status == first_failed ? 0 : 1};
}

}  // namespace gatord::supervisor
