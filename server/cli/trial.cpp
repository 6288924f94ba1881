#include "server/cli/trial.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <deque>
#include <fstream>

#include <fmt/format.h>

#include "server/compare/agreement.hpp"
#include "server/compare/method.hpp"
#include "server/supervisor/round.hpp"
#include "support/files/scratch_folder.hpp"
#include "support/terminal/progress_bar.hpp"
#include "support/text/text.hpp"

namespace gatord::cli {
namespace {

namespace fs = std::filesystem;
using support::Clock;

constexpr std::array<const char*, 2> side_names{"old", "new"};

/// The end of what a command printed.
std::string last_lines_of(const fs::path& output) {
  constexpr std::streamoff most = 2000;
  std::ifstream file(output, std::ios::ate);
  file.seekg(std::max<std::streamoff>(0, file.tellg() - most));
  return support::printable(std::string(std::istreambuf_iterator(file), {}), "\n\t");
}

/// Why `run` failed, if that is in what it printed.
std::string verdict_in(const std::string& output) {
  const std::size_t start = output.rfind("\nFAILED: ");
  if (start == std::string::npos) return "";
  return fmt::format(" ({})", output.substr(start + 1, output.find('\n', start + 1) - start - 1));
}

/// A command can start one program several times, and in any order.
void number_programs(std::vector<compare::Run>& runs) {
  const auto layers_of = [](const compare::Run& run) {
    std::vector<std::string> kinds;
    kinds.reserve(run.agent.timeline.layers_by_name.size());
    for (const mock::NamedTiming& layer : run.agent.timeline.layers_by_name)
      kinds.push_back(support::without_numbers(layer.name));
    return std::pair(kinds.size(), kinds);
  };
  std::ranges::stable_sort(runs, {}, layers_of);
  std::map<std::pair<std::string, mock::Protocol>, std::size_t> counts;
  for (compare::Run& run : runs) {
    const std::size_t number = ++counts[{run.agent.metadata.process_name, run.agent.speaks}];
    if (number > 1) run.group = fmt::format("#{}", number);
  }
}

/// Runs rounds until the gate can tell.
class Trial {
 public:
  explicit Trial(const CompareOptions& options) : options_(options), result_{options.gate} {}

  /// Gives the status of a signal that has interrupted it, or 0.
  int run() {
    while (!is_over()) {
      const supervisor::RoundEnd end = run_round();
      if (end.interruption != 0) return end.interruption;
      if (end.timed_out) {
        end_in_time();
        if (suspect_) fail(*suspect_);
        break;
      }
      if (end.failed_side)
        take_failure(side_at(*end.failed_side));
      else if (suspect_)
        fail(*suspect_);
      else
        take_round();
    }
    progress_.erase();
    keep_recordings("first");
    return 0;
  }

  [[nodiscard]] compare::GateResult result() const {
    compare::GateResult result = result_;
    result.method = fmt::format("{}, {}", used_.name(), support::counted(rounds_, "round"));
    if (!used_.reason.empty()) result.notes.push_back("they take turns because " + used_.reason);
    if (!lateness_.empty()) result.notes.push_back(lateness_);
    return result;
  }

 private:
  struct Failure {
    std::size_t side;
    std::size_t round;
    std::string output;
  };

  static constexpr std::size_t most_rounds = 200;
  /// Once a failure is sure, further rounds would only settle other rows.
  static constexpr std::size_t most_rounds_of_failure = 6;

  [[nodiscard]] bool is_over() const {
    if (!result_.problems.empty() || rounds_ >= most_rounds) return true;
    if (rounds_ < compare::enough_rounds) return false;
    return result_.undecided() == 0 || (result_.has_failure() && rounds_ >= most_rounds_of_failure);
  }

  /// The commands take turns at going first.
  [[nodiscard]] std::size_t side_at(std::size_t place) const { return (place + started_ + 1) % 2; }
  [[nodiscard]] bool is_first_round() const { return started_ == 1; }
  [[nodiscard]] const char* folder() const { return is_first_round() ? "first" : "later"; }
  [[nodiscard]] fs::path output_of(std::size_t side) const { return scratch_.path() / side_names.at(side); }

  supervisor::RoundEnd run_round() {
    ++started_;
    supervisor::Round round{.sets_clock = next_.sets_clock, .is_at_once = next_.is_at_once};
    // Agents can have the same name and pid in every round.
    std::string name = fmt::format("{}.round{}", recording::utc_text(), started_);
    std::erase_if(name, [](char c) { return c == '-' || c == ':'; });
    if (is_first_round()) round.habits = scratch_.path() / "habits";
    for (std::size_t place = 0; place < 2; ++place) {
      const std::size_t side = side_at(place);
      std::vector<std::string> words = options_.run_options;
      words.push_back("--record=" + (scratch_.path() / folder() / side_names.at(side) / name).string());
      for (const auto& [key, value] : mock::Labels{{"side", side_names.at(side)},
                                                   {"round", std::to_string(started_)},
                                                   {"method", next_.name()},
                                                   {compare::clock_label, next_.clock()}})
        words.push_back(fmt::format("--label={}={}", key, value));
      round.sides.at(place) = {options_.sides.at(side), words, output_of(side)};
    }
    const auto show_progress = [this] {
      progress_.show(static_cast<std::uint64_t>((Clock::now() - start_).count()), fmt::format("round {}", started_));
    };
    return supervisor::run_round(round, options_.max_time - (Clock::now() - start_), signals_, show_progress);
  }

  void take_failure(std::size_t side) {
    const Failure failure{side, started_, last_lines_of(output_of(side))};
    if (!next_.is_at_once) return fail(failure);
    // Commands that clash do so again. One that fails only now and then must not be excused.
    fs::remove_all(scratch_.path() / folder());
    if (!suspect_) {
      suspect_ = failure;
      return;
    }
    suspect_.reset();
    next_ = {true, false, "a command failed while both ran at once"};
  }

  void fail(const Failure& failure) {
    progress_.erase();
    keep_recordings(folder());
    support::write_all(STDERR_FILENO, failure.output);
    const std::string text =
        fmt::format("the {} command failed in round {}{}: {}{}", side_names.at(failure.side), failure.round,
                    next_.is_at_once ? " (if the two clash, pass --take-turns)" : "", options_.sides.at(failure.side),
                    verdict_in(failure.output));
    if (failure.side == 0) throw support::Error(text);
    result_.problems.push_back(text);
  }

  void take_round() {
    if (next_.name() != used_.name() || next_.clock() != used_.clock()) {
      // Rounds of another method cannot be put together with these.
      runs_ = {};
      rounds_ = 0;
      next_look_ = 0;
      fs::remove_all(scratch_.path() / "first");
    }
    used_ = next_;
    ++rounds_;
    for (std::size_t side = 0; side < 2; ++side) {
      std::vector<compare::Run> runs =
          read_runs(loader::Reading({scratch_.path() / folder() / side_names.at(side)}), options_);
      number_programs(runs);
      for (compare::Run& run : runs)
        run.agent.source =
            fmt::format("{} ({}, round {})", run.agent.metadata.process_name, side_names.at(side), started_);
      std::ranges::move(runs, std::back_inserter(runs_.at(side)));
    }
    if (is_first_round())
      choose_method();
    else
      keep_recordings("later");
    // Looks that come ever more rarely keep the cost linear, and give chance fewer tries.
    if (rounds_ >= next_look_ || rounds_ == most_rounds) look();
  }

  void choose_method() {
    compare::Runs all = pointers_to(runs_[0]);
    for (const compare::Run& run : runs_[1]) all.push_back(&run);
    std::ifstream habits(scratch_.path() / "habits");
    next_ = compare::choose_method(all, std::string(std::istreambuf_iterator(habits), {}));
    if (options_.takes_turns && next_.is_at_once) next_ = {true, false, "of --take-turns"};
  }

  void look() {
    compare::refuse_disagreement(pointers_to(runs_[0]), options_.gate);
    result_ = compare::gate(pointers_to(runs_[0]), pointers_to(runs_[1]), options_.gate);
    next_look_ = rounds_ + 1 + rounds_ / 8;
  }

  void end_in_time() {
    if (rounds_ > 0) look();
    lateness_ = fmt::format("--max-time ({}) was over", support::format_duration(options_.max_time));
    fs::remove_all(scratch_.path() / folder());
  }

  void keep_recordings(const char* name) const {
    const fs::path from = scratch_.path() / name;
    if (!options_.record.empty() && fs::exists(from)) fs::copy(from, options_.record, fs::copy_options::recursive);
    fs::remove_all(from);
  }

  const CompareOptions& options_;
  support::Signals signals_{supervisor::supervised_signals()};
  support::ScratchFolder scratch_;
  Clock::time_point start_ = Clock::now();
  support::ProgressBar progress_{"", static_cast<std::uint64_t>(options_.max_time.count())};
  /// The first round disturbs nothing, and shows what the programs allow.
  compare::Method next_{.reason = "only the first round has ended"};
  compare::Method used_;  ///< In the rounds that count.
  std::array<std::deque<compare::Run>, 2> runs_;
  std::size_t started_ = 0;
  std::size_t rounds_ = 0;  ///< Those that count.
  std::size_t next_look_ = 0;
  compare::GateResult result_;
  std::optional<Failure> suspect_;  ///< In the last round, at once.
  std::string lateness_;
};

}  // namespace

int run_trial(const CompareOptions& options) {
  GateOutputs outputs(options);
  if (!options.record.empty()) fs::create_directories(options.record);
  Trial trial(options);
  const int interruption = trial.run();
  return interruption != 0 ? interruption : outputs.write(trial.result());
}

}  // namespace gatord::cli
