#include "server/cli/gating.hpp"

#include <unistd.h>

#include <algorithm>

#include <fmt/format.h>

#include "server/cli/commands.hpp"
#include "server/compare/gate/output.hpp"
#include "server/compare/gate/page_data.hpp"
#include "server/report/page/html.hpp"
#include "server/verdict/records.hpp"
#include "support/files/file.hpp"
#include "support/text/units.hpp"

namespace gatord::cli {

double percent_option(std::string_view text) {
  if (text.ends_with('%')) text.remove_suffix(1);
  return support::number_option(text);
}

std::vector<support::Option> gate_options(GateSettings& settings) {
  using support::store;
  compare::GateOptions& gate = settings.gate;
  const auto set_strict = [&gate](bool strict) {
    return [&gate, strict](const std::string& value) {
      if (value != "true") return;
      if (gate.strict == !strict) throw support::Error("--strict does not go with --no-strict");
      gate.strict = strict;
    };
  };
  return {
      {"--warmup", takes::count, "Leave out each network's first N inferences (1)",
       [&gate](const std::string& text) {
         gate.warmup = static_cast<std::uint32_t>(support::count_option(text, 0, UINT32_MAX));
       }},
      {"--ignore", takes::text("GLOB"), "Do not judge the rows with such a name", store(gate.ignored),
       support::Option::repeated},
      {"--strict", takes::nothing, "If it cannot tell, exit with 1 and not with 3", set_strict(true)},
      {"--no-strict", takes::nothing, "If it cannot tell, exit with 0 and not with 3", set_strict(false)},
      {"--json", takes::nothing, "Print the result as JSON", store(settings.json)},
      {"--junit", takes::result, "Write the result as JUnit XML", store(settings.junit)},
      {"--markdown", takes::result, "Write the result as a comment for a pull request", store(settings.markdown)},
      {"--html", takes::result, "Write the result as a page that works offline", store(settings.html)},
  };
}

void add_noted(std::vector<support::Option>& options, std::vector<support::Option> more,
               std::vector<std::string>& given) {
  for (support::Option& option : more) {
    option.set = [&given, name = std::string(option.names), set = option.set](const std::string& text) {
      set(text);
      given.push_back(fmt::format("{}={}", name, text));
    };
    options.push_back(std::move(option));
  }
}

std::vector<compare::Run> read_runs(loader::Reading reading, const GateSettings& settings, bool keeps_samples) {
  std::vector<compare::Run> runs;
  const verdict::ScriptPointer script = script_that_allows(settings.allow);
  const recording::StoredRun* file = nullptr;
  compare::Work so_far;  // In that file.
  while (reading.has_more()) {
    if (file != &reading.next_run()) so_far = {};
    file = &reading.next_run();
    compare::Run& run = runs.emplace_back(compare::Run{{}, compare::Samples(settings.gate.warmup)});
    if (const auto& record = file->record; record && record->program) run.memory = record->program->memory;
    mock::Agent agent =
        reading.next_whole_file({{.limits = settings.limits, .listener = keeps_samples ? &run.samples : nullptr}});
    run.samples.finish();
    run.agent = *verdict::record_of(std::move(agent), script).agent;
    so_far.add(run.agent);
    // The counters of a capture come last.
    if (run.agent.speaks == mock::Protocol::apc)
      run.work = so_far;
    else
      run.work.add(run.agent);
  }
  // The two halves of a process connect in any order.
  std::ranges::stable_sort(runs, {}, [](const compare::Run& run) { return run.agent.speaks; });
  return runs;
}

GateOutputs::GateOutputs(const GateSettings& settings) : settings_(settings) {
  if (!settings.junit.empty()) junit_.emplace(settings.junit);
  if (!settings.markdown.empty()) markdown_.emplace(settings.markdown);
  if (!settings.html.empty()) html_.emplace(settings.html);
}

int GateOutputs::write(const compare::GateResult& result) {
  if (junit_) junit_->write_whole(gate_junit(result));
  if (markdown_) markdown_->write_whole(gate_markdown(result));
  if (html_) {
    const std::string data = gate_page_data(result, settings_.sides[0], settings_.sides[1]);
    report::write_comparison_page(data, [this](std::string_view part) { html_->write(part); });
    html_->commit();
  }
  if (settings_.json)
    write_gate_json(result, support::print);
  else
    support::print(gate_text(result, support::Terminal::of(STDOUT_FILENO)));
  if (result.passes()) return support::exit_passed;
  return result.outcome() == compare::GateResult::Outcome::failed ? support::exit_failed : support::exit_undecided;
}

}  // namespace gatord::cli
