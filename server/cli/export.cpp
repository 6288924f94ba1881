#include <fmt/format.h>

#include "server/cli/capture_output.hpp"
#include "server/cli/commands.hpp"
#include "server/cli/gating.hpp"
#include "server/compare/benchmark.hpp"
#include "server/daemon/settings_reader.hpp"
#include "server/loader/reading.hpp"
#include "server/model/labels.hpp"
#include "server/report/export/exporter.hpp"
#include "server/report/machine/exit_status.hpp"
#include "server/report/page/html.hpp"
#include "server/verdict/records.hpp"
#include "support/error.hpp"
#include "support/files/input_file.hpp"
#include "support/files/output_file.hpp"
#include "support/terminal/progress_bar.hpp"
#include "support/text/text.hpp"

namespace gatord::cli {
namespace {

struct ExportOptions {
  std::vector<std::string> recordings;
  std::string format;
  std::string output;
  std::string commands;
  std::vector<std::string> allow;
  mock::Labels where;
  bool spans = false;
  mock::Limits limits;
};

/// Null for a page, which is written from whole agents.
std::unique_ptr<report::Exporter> make_exporter(const ExportOptions& options, const loader::Reading& reading,
                                                const support::Sink& sink, std::optional<CaptureOutput>& capture) {
  std::set<std::string> labels;
  for (const recording::StoredRun& run : reading.runs()) {
    for (const auto& [key, value] : run.labels()) labels.insert(key);
  }
  const std::string format = support::lower(options.format);
  if (format == "csv")
    return options.spans ? report::make_span_csv_exporter(sink, labels)
                         : report::make_sample_csv_exporter(sink, labels);
  if (options.spans) throw support::Error("--spans goes with --format csv");
  if (format == "perfetto") return report::make_perfetto_exporter(sink);
  if (capture) return capture->make_exporter();
  if (format == "html") return nullptr;
  throw support::Error(
      fmt::format("--format: \"{}\" is not one of perfetto, csv, html, benchmark, apc", options.format));
}

report::AgentFacts facts_of(mock::AgentId id, const recording::StoredRun& run) {
  if (!run.record) return {id};
  // On one machine, a process's two protocols come to different addresses, which these two labels tell.
  mock::Labels common = run.record->labels;
  common.erase(model::program_label);
  if (const auto peer = common.find(model::peer_label);
      peer != common.end() && (peer->second.starts_with("127.") || peer->second == "::1"))
    common.erase(peer);
  return {id, run.record->labels, run.record->threads,
          fmt::format("{} {} {}", run.record->host, run.record->session, model::labels_text(common))};
}

/// The figures are those that the gate compares. A history must not get one that is wrong, so bad runs give none.
int export_benchmark(const ExportOptions& options) {
  if (options.spans || !options.commands.empty())
    throw support::Error("--format benchmark takes neither --spans nor --file");
  const GateSettings settings{.allow = options.allow, .limits = options.limits};
  support::OutputFile output(options.output);
  const std::vector<compare::Run> runs = read_runs(loader::Reading(options.recordings, options.where), settings);
  const compare::GateResult figures = compare::figures_of(pointers_to(runs));
  for (const std::string& problem : figures.problems) support::complain(problem);
  if (!figures.problems.empty()) return support::exit_failed;
  write_benchmark(figures, [&output](std::string_view part) { output.write(part); });
  output.commit();
  return support::exit_passed;
}

int export_recordings(const ExportOptions& options) {
  if (support::lower(options.format) == "benchmark") return export_benchmark(options);
  const std::string commands = options.commands.empty() ? "" : support::read_text(options.commands);
  const verdict::ScriptPointer script = parse_checks(commands, options.commands, options.allow);
  loader::Reading reading(options.recordings, options.where);
  std::optional<CaptureOutput> capture;
  std::optional<support::OutputFile> output;
  if (support::lower(options.format) == "apc")
    capture.emplace(options.output, reading.runs());
  else
    output.emplace(options.output);
  const support::Sink sink = [&output](std::string_view part) { output->write(part); };
  const auto exporter = make_exporter(options, reading, sink, capture);
  const std::size_t points = exporter ? 0 : report::exported_history_points;
  const model::Options model_options{options.limits, points,  256 * points,
                                     exporter.get(), nullptr, script->longest_warmup};

  ledger::Selection agents;
  std::vector<std::string> sources;
  std::uint64_t bytes = 0;
  std::vector<std::string> doubts;
  std::optional<support::ProgressBar> progress;
  const auto on_file = [&](const support::InputFile& file) { progress.emplace(file.name(), file.size()); };
  for (mock::AgentId id = 1; reading.has_more(); ++id) {
    const recording::StoredRun& run = reading.next_run();
    if (exporter) exporter->begin_agent(facts_of(id, run));
    mock::Agent agent =
        reading.next({model_options, nullptr, on_file, [&](std::uint64_t offset) { progress->update(offset); }});
    if (exporter) exporter->end_agent(agent);
    for (const std::string& remark : agent.remarks) doubts.push_back(run.path + ": " + remark);
    for (const mock::Gap& gap : agent.gaps)
      doubts.push_back(fmt::format("{}: do not trust {}: {}", agent.source, gap.subject(), gap.reason));
    sources.push_back(agent.source);
    bytes += agent.bytes;
    ledger::Record& record = agents.records.emplace_back(verdict::checked(std::move(agent), script));
    if (capture) capture->note(run, *record.agent);
    // Only a page, and the text of a failed line, need the figures again.
    if (exporter && options.commands.empty()) record.agent = nullptr;
  }
  progress.reset();
  mock::Snapshot all = verdict::judge(agents, script, {.program_memory = reading.program_memory()});
  all.bytes = bytes;
  if (!exporter) report::write_page(all, sink);
  const std::vector<std::string> remarks = exporter ? exporter->finish() : std::vector<std::string>();
  if (capture) capture->commit();
  if (output) output->commit();
  for (const std::string& remark : remarks) support::complain(remark);
  for (const std::string& doubt : doubts) support::complain(doubt);
  for (const mock::Reason& reason : all.verdict.reasons)
    support::complain((reason.agent == 0 ? "" : sources.at(reason.agent - 1) + ": ") + reason.message);
  if (!all.passed()) support::complain("the good packets are exported");
  return report::exit_status(all.verdict);
}

}  // namespace

Subcommand export_command() {
  using support::Option;
  using support::store;
  const auto o = std::make_shared<ExportOptions>();
  std::vector<Option> options{
      {"recording", takes::file, "The recordings; - is standard input", store(o->recordings), Option::one_or_more},
      {"--format", takes::text("FORMAT"), "perfetto, csv, html, benchmark or apc", store(o->format), Option::required},
      {"-o,--output", takes::result, "The file to write, or for apc the folder; - is standard output", store(o->output),
       Option::required},
      {"-f,--file,--commands", takes::file, "Judge the recordings by this command file; a page shows the result",
       store(o->commands)},
      daemon::allow_option(o->allow),
      daemon::where_option(o->where),
      {"--spans", takes::nothing, "For csv: a row per span instead of a row per sample", store(o->spans)},
  };
  daemon::add_limit_options(options, o->limits);
  return {"export", "Convert recordings for Perfetto, a spreadsheet, a browser, a history or Streamline",
          std::move(options), [o] { return export_recordings(*o); }};
}

}  // namespace gatord::cli
