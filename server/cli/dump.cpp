#include <unistd.h>

#include <utility>

#include "server/cli/commands.hpp"
#include "server/daemon/settings_reader.hpp"
#include "server/ingest/pipe/dissector.hpp"
#include "server/loader/reading.hpp"
#include "server/report/machine/exit_status.hpp"
#include "server/report/machine/json.hpp"
#include "server/verdict/records.hpp"
#include "support/error.hpp"
#include "support/terminal/progress_bar.hpp"

namespace gatord::cli {
namespace {

using support::print;

struct DumpOptions {
  std::vector<std::string> recordings;
  std::vector<std::string> allow;
  mock::Labels where;
  bool json = false;
  bool packets = false;
  bool directory = false;
  report::DirectoryStyle style = report::DirectoryStyle::tables;
  report::LayerView layers;
  mock::Limits limits;
};

class PacketPrinter : public ingest::PacketObserver {
 public:
  void on_packet(const ingest::SeenPacket& seen) override { add(ingest::dissect(seen)); }
  void on_broken_stream(std::uint64_t offset, protocol::Bytes rest, const protocol::Problem& problem) override {
    add(ingest::dissect_broken(offset, rest, problem));
  }
  void on_annotation(const std::string& line) override { add(line); }
  void flush() { print(std::exchange(text_, {})); }

 private:
  void add(const std::string& lines) {
    constexpr std::size_t flush_size = 32U << 10;
    text_ += lines;
    if (text_.size() >= flush_size) flush();
  }

  std::string text_;
};

mock::Agent read(const DumpOptions& options, loader::Reading& reading, const support::Terminal& terminal) {
  PacketPrinter printer;
  std::optional<support::ProgressBar> progress;
  const auto on_file = [&](const support::InputFile& file) {
    progress.emplace(file.name(), file.size(), !options.packets && file.size() > (64U << 20));
    if (options.packets && (reading.runs().size() > 1 || reading.runs().front().files.size() > 1))
      print(terminal.paragraph(file.name() + ':'));
  };
  const auto after_read = [&](std::uint64_t offset) {
    printer.flush();
    if (progress) progress->update(offset);
  };
  mock::Agent agent = reading.next({{options.limits}, options.packets ? &printer : nullptr, on_file, after_read});
  printer.flush();
  return agent;
}

void print_directory(const mock::Agent& agent, report::DirectoryStyle style, const support::Terminal& terminal) {
  if (style == report::DirectoryStyle::tables) print(report::heading_text(agent, terminal));
  print(report::directory_text(agent, terminal, style));
  if (agent.errors > 0)
    support::write_all(STDERR_FILENO, report::findings_text(agent, support::Terminal::of(STDERR_FILENO)));
}

int dump(const DumpOptions& options) {
  if (options.json ? options.packets || options.directory : options.packets && options.directory) {
    throw support::Error("choose one of --json, --packets and --directory");
  }
  const bool shows_layers = !options.json && !options.packets && !options.directory;
  if (!shows_layers && options.layers != report::LayerView())
    throw support::Error("--top, --all, --by and --order do not go with --json, --packets or --directory");
  if ((options.json || options.packets) && options.style != report::DirectoryStyle::tables)
    throw support::Error("--style does not go with --json or --packets");
  const auto terminal = support::Terminal::of(STDOUT_FILENO);
  const verdict::ScriptPointer script = script_that_allows(options.allow);
  ledger::Selection agents;
  for (loader::Reading reading(options.recordings, options.where); reading.has_more();) {
    if (!options.json && !agents.records.empty()) print("\n");
    agents.records.push_back(verdict::record_of(read(options, reading, terminal), script));
    const mock::Agent& agent = *agents.records.back().agent;
    if (options.directory)
      print_directory(agent, options.style, terminal);
    else if (options.packets)
      print(report::findings_text(agent, terminal));
    else if (!options.json)
      print(report::agent_text(agent, terminal, options.style, options.layers));
  }
  const mock::Snapshot all = verdict::judge(agents, script);
  if (options.json)
    report::write_report(all, print);
  else if (!all.passed() && shows_layers)
    print(report::verdict_text(all, terminal));
  else if (!all.passed())
    support::write_all(STDERR_FILENO, report::verdict_text(all, support::Terminal::of(STDERR_FILENO)));
  return report::exit_status(all.verdict);
}

}  // namespace

Subcommand dump_command() {
  using support::store;
  const auto o = std::make_shared<DumpOptions>();
  std::vector<support::Option> options{
      {"recording", takes::file,
       "Recordings, Arm NN's profiles, gatord's captures, or folders of them; - is standard input",
       store(o->recordings), support::Option::one_or_more},
      {"--json", takes::nothing, "Print the JSON report", store(o->json)},
      {"--packets", takes::nothing, "Print every field of every packet", store(o->packets)},
      {"--directory", takes::nothing, "Print only the counter directory", store(o->directory)},
      daemon::style_option(o->style),
      daemon::allow_option(o->allow),
      daemon::where_option(o->where),
  };
  daemon::add_layer_options(options, o->layers);
  daemon::add_limit_options(options, o->limits);
  return {"dump", "Show what recordings hold", std::move(options), [o] { return dump(*o); }};
}

}  // namespace gatord::cli
