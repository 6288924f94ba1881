#include <algorithm>

#include "server/cli/commands.hpp"
#include "server/cli/trial.hpp"
#include "server/daemon/settings_reader.hpp"

namespace gatord::cli {

Subcommand compare_command() {
  using support::Option;
  using support::store;
  const auto o = std::make_shared<CompareOptions>();
  o->gate.is_paired = true;
  std::vector<Option> options{
      {"old", takes::text("COMMAND"), "The shell command that runs the old build", store(o->sides[0]),
       Option::required},
      {"new", takes::text("COMMAND"), "The same for the new build", store(o->sides[1]), Option::required},
      {"--slower", takes::text("PERCENT"), "Fail on a layer that is this much slower (10)",
       [o](const std::string& text) { o->gate.slower = percent_option(text); }},
      {"--max-time", takes::duration, "Give up after this long (2min)",
       [o](const std::string& text) { o->max_time = support::duration_option(text); }},
      {"--take-turns", takes::nothing, "Never run both commands at once", store(o->takes_turns)},
      {"--record", takes::folder, "Keep the runs in DIR/old and DIR/new", store(o->record)}};
  std::ranges::move(gate_options(*o), std::back_inserter(options));
  std::vector<Option> of_run{daemon::allow_option(o->allow)};
  daemon::add_limit_options(of_run, o->limits);
  add_noted(options, std::move(of_run), o->run_options);
  return {"compare", "Run an old and a new build side by side, and say what became slower", std::move(options),
          [o] { return run_trial(*o); }};
}

}  // namespace gatord::cli
