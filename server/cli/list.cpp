#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <tuple>

#include "server/cli/commands.hpp"
#include "server/daemon/settings_reader.hpp"
#include "server/loader/capture.hpp"
#include "server/loader/reading.hpp"
#include "server/model/labels.hpp"
#include "server/model/verdict_json.hpp"
#include "server/recording/naming.hpp"
#include "server/verdict/records.hpp"
#include "support/files/file.hpp"
#include "support/text/shortener.hpp"
#include "support/text/text.hpp"
#include "support/text/units.hpp"

namespace gatord::cli {
namespace {

using recording::RunRecord;

struct ListOptions {
  std::vector<std::string> recordings;
  std::vector<std::string> allow;
  mock::Labels where;
  bool json = false;
  mock::Limits limits;
};

struct ListedRun {
  std::string path;
  RunRecord record;
  bool has_record = true;

  [[nodiscard]] bool has_figures() const { return record.ending != RunRecord::Ending::unfinished; }
};

/// For a recording without a record: the time in its name, or else that of its last write.
std::string start_of(const std::filesystem::path& file) {
  for (const std::filesystem::path& name : {file.filename(), file.parent_path().filename()}) {
    if (std::string time = recording::time_in_name(name); !time.empty()) return time;
  }
  struct stat status {};
  if (::stat(file.c_str(), &status) != 0) return recording::utc_text();
  return recording::utc_text(std::chrono::system_clock::from_time_t(status.st_mtime));
}

/// Only a recording without a record has to be decoded, and a capture, whose record is not about one agent.
void add_run(recording::StoredRun run, const ListOptions& options, std::vector<ListedRun>& listed) {
  if (run.record && !loader::is_capture(run)) return listed.push_back({std::move(run.path), std::move(*run.record)});
  const verdict::ScriptPointer script = script_that_allows(options.allow);
  const std::string started = start_of(run.files.front());
  for (loader::Reading reading({std::move(run)}); reading.has_more();) {
    const auto agent = verdict::record_of(reading.next({{options.limits}}), script).agent;
    RunRecord record{.started = started,
                     .process = agent->metadata.process_name,
                     .pid = agent->metadata.pid,
                     .ending = RunRecord::Ending::agent};
    record.describe(*agent);
    listed.push_back({agent->source, std::move(record), false});
  }
}

void print_runs_as_json(const std::vector<ListedRun>& runs) {
  support::JsonWriter json(support::print, 2);
  json.open_object();
  json.field("format", 1);
  json.objects("runs", runs, [&](const ListedRun& run) {
    const RunRecord& record = run.record;
    json.field("path", run.path);
    json.field("started", record.started);
    json.field("process", record.process);
    json.field("pid", record.pid);
    json.fields("labels", record.labels);
    model::write_verdict(json, record.verdict);
    json.field("has_record", run.has_record);
    if (run.has_record) json.field("host", record.host);
    if (!record.session.empty()) json.field("session", record.session);
    if (run.has_figures()) json.field("inferences", record.inferences);
    if (record.median_inference_ns) json.field("median_inference_ns", *record.median_inference_ns);
  });
  json.close();
}

/// Each run keeps to one line, however narrow the terminal is, so that the list can be searched and counted.
void print_runs_as_text(const std::vector<ListedRun>& runs) {
  using Row = std::array<std::string, 7>;
  constexpr std::array<bool, 7> is_number{false, false, false, true, true, false, false};
  constexpr std::size_t longest_process = 24;
  constexpr std::size_t widest_padding = 60;
  std::vector<std::string> processes;
  processes.reserve(runs.size());
  for (const auto& run : runs) processes.push_back(support::printable(run.record.process));
  const support::Shortener shortener(std::move(processes));
  std::vector<Row> rows{{"Started", "Verdict", "Process", "Inferences", "Median", "Labels", "Recording"}};
  for (const auto& run : runs) {
    const RunRecord& record = run.record;
    std::string verdict(name_of(record.verdict.state));
    if (record.verdict.state == mock::State::failed && !record.verdict.reasons.empty())
      verdict += ": " + record.verdict.reasons.front().code;
    rows.push_back({record.started.substr(0, record.started.rfind('.')) + 'Z', verdict,
                    shortener.shorten(support::printable(record.process), longest_process),
                    run.has_figures() ? std::to_string(record.inferences) : "-",
                    record.median_inference_ns ? support::format_ns(*record.median_inference_ns) : "-",
                    record.labels.empty() ? "-" : model::labels_text(record.labels), run.path});
  }
  std::array<std::size_t, 7> widths{};
  for (Row& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      row[column] = support::printable(row[column]);
      widths[column] = std::max(widths[column], std::min(support::display_width(row[column]), widest_padding));
    }
  }
  std::string text;
  for (const Row& row : rows) {
    for (std::size_t column = 0; column + 1 < row.size(); ++column) {
      const std::string padding(widths[column] - std::min(widths[column], support::display_width(row[column])), ' ');
      text += (is_number[column] ? padding + row[column] : row[column] + padding) + "  ";
    }
    text += row.back() + '\n';
  }
  support::print(text);
}

int list(const ListOptions& options) {
  std::vector<ListedRun> runs;
  int status = support::exit_passed;
  const auto complain = [&](const std::string& failure) {
    support::complain(failure);
    status = support::exit_unusable;
  };
  for (recording::StoredRun& run : loader::find_runs(options.recordings, options.where, complain)) {
    if (const auto failure = support::failure_of([&] { add_run(std::move(run), options, runs); })) complain(*failure);
  }
  std::ranges::stable_sort(runs, {}, [](const ListedRun& run) { return std::tie(run.record.started, run.path); });
  if (options.json)
    print_runs_as_json(runs);
  else
    print_runs_as_text(runs);
  return status;
}

}  // namespace

Subcommand list_command() {
  using support::store;
  const auto o = std::make_shared<ListOptions>();
  std::vector<support::Option> options{
      {"recording", takes::file, "Recordings, profiles or captures, or folders of them", store(o->recordings),
       support::Option::one_or_more},
      {"--json", takes::nothing, "Print JSON", store(o->json)},
      daemon::where_option(o->where),
      daemon::allow_option(o->allow),
  };
  daemon::add_limit_options(options, o->limits);
  return {"list", "List stored runs with their verdicts, oldest first", std::move(options), [o] { return list(*o); }};
}

}  // namespace gatord::cli
