#include <fmt/format.h>

#include "server/cli/commands.hpp"
#include "server/daemon/settings_reader.hpp"
#include "server/recording/reading.hpp"
#include "server/report/export/exporter.hpp"
#include "server/report/page/html.hpp"
#include "server/script/protocols.hpp"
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
  bool spans = false;
  mock::Limits limits;
};

/// Null for a page, which is written from whole agents.
std::unique_ptr<report::Exporter> make_exporter(const ExportOptions& options, const support::Sink& sink) {
  const std::string format = support::lower(options.format);
  if (format == "csv")
    return options.spans ? report::make_span_csv_exporter(sink) : report::make_sample_csv_exporter(sink);
  if (options.spans) throw support::Error("--spans goes with --format csv");
  if (format == "perfetto") return report::make_perfetto_exporter(sink);
  if (format == "html") return nullptr;
  throw support::Error(fmt::format("--format: \"{}\" is not one of perfetto, csv, html", options.format));
}

void add_failures(std::vector<std::string>& errors, const mock::Snapshot& judged) {
  const auto add = [&](const std::string& prefix, const std::vector<mock::Expectation>& results) {
    for (const mock::Expectation& result : results) {
      if (!result.passed)
        errors.push_back(fmt::format("{}line {} failed: {}: saw {}", prefix, result.line, result.text, result.seen));
    }
  };
  for (const auto& agent : judged.agents) add(agent->source + ": ", agent->expectations);
  add("", judged.unjudged);
}

int export_recordings(const ExportOptions& options) {
  const script::Script script = options.commands.empty()
                                    ? script::Script()
                                    : parse_conditions(support::read_text(options.commands), options.commands);
  recording::Reading reading(options.recordings);
  for (const std::string& path : reading.files()) support::OutputFile::refuse_same_file(path, options.output);
  support::OutputFile::refuse_same_file(options.commands, options.output);
  support::OutputFile output(options.output);
  const support::Sink sink = [&output](std::string_view part) { output.write(part); };
  const auto exporter = make_exporter(options, sink);
  const std::size_t points = exporter ? 0 : report::exported_history_points;
  const model::Options model_options{options.limits, points,  256 * points,
                                     exporter.get(), nullptr, script.longest_warmup};

  mock::Snapshot all;
  std::vector<std::string> errors;
  std::vector<std::string> gaps;
  std::optional<support::ProgressBar> progress;
  const auto on_file = [&](const support::InputFile& file) { progress.emplace(file.name(), file.size()); };
  for (mock::AgentId id = 1; reading.has_more(); ++id) {
    if (exporter) exporter->begin_agent(id);
    mock::Agent agent =
        reading.next({model_options, nullptr, on_file, [&](std::uint64_t offset) { progress->update(offset); }});
    if (exporter) exporter->end_agent(agent);
    for (const mock::Gap& gap : agent.gaps)
      gaps.push_back(fmt::format("{}: do not trust {}: {}", agent.source, gap.subject(), gap.reason));
    if (agent.errors > 0)
      errors.push_back(
          fmt::format("{}: {}. The good packets are exported", agent.source, agent.findings.front().message()));
    all.bytes += agent.bytes;
    if (!exporter || !options.commands.empty())
      all.agents.push_back(std::make_shared<const mock::Agent>(std::move(agent)));
  }
  progress.reset();
  script::judge_snapshot(script, all);
  add_failures(errors, all);
  if (!exporter) report::write_page(all, sink);
  const std::vector<std::string> remarks = exporter ? exporter->finish() : std::vector<std::string>();
  output.commit();
  for (const std::string& remark : remarks) support::complain(remark);
  for (const std::string& gap : gaps) support::complain(gap);
  for (const std::string& error : errors) support::complain(error);
  return errors.empty() ? support::exit_passed : support::exit_failed;
}

}  // namespace

Subcommand export_command() {
  using support::Option;
  using support::store;
  const auto o = std::make_shared<ExportOptions>();
  std::vector<Option> options{
      {"recording", takes::file, "The recordings; - is standard input", store(o->recordings), Option::one_or_more},
      {"--format", takes::text("FORMAT"), "perfetto, csv or html", store(o->format), Option::required},
      {"-o,--output", takes::file, "The file to write; - is standard output", store(o->output), Option::required},
      {"-f,--file,--commands", takes::file, "Judge the recordings by this command file; a page shows the result",
       store(o->commands)},
      {"--spans", takes::nothing, "For csv: a row per span instead of a row per sample", store(o->spans)},
  };
  daemon::add_limit_options(options, o->limits);
  return {"export", "Convert recordings for Perfetto, a spreadsheet or a browser", std::move(options),
          [o] { return export_recordings(*o); }};
}

}  // namespace gatord::cli
