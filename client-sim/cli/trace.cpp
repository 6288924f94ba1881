#include <unistd.h>

#include "client-sim/cli/commands.hpp"
#include "support/error.hpp"
#include "support/files/output_file.hpp"
#include "support/terminal/progress_bar.hpp"

namespace gatord::sim {
namespace {

struct TraceOptions {
  std::string file;
  std::string address;
  std::string output;
  bool json = false;
  bool fields = false;
  Duration selection_timeout = std::chrono::seconds(3);
};

void write_output(Trace& trace, TraceLog& log, const TraceOptions& options, support::ProgressBar& progress) {
  const auto terminal = support::Terminal::of(STDOUT_FILENO);
  support::OutputFile output(options.output.empty() ? "-" : options.output);
  const support::Sink sink = [&output](std::string_view part) { output.write(part); };
  if (!options.output.empty()) {
    record_trace(trace, log, sink);
  } else if (options.json) {
    support::JsonWriter json(sink, 4);
    json.keep_angle_brackets();
    json.open_object();
    trace.print_json(json);
    json.close();
  } else if (options.fields) {
    trace.print_fields(sink);
  } else {
    trace.print_report(sink, terminal);
  }
  progress.erase();
  output.commit();
}

int run(const TraceOptions& options, const OpenTrace& open) {
  const int modes =
      (options.json || options.fields ? 1 : 0) + (options.address.empty() ? 0 : 1) + (options.output.empty() ? 0 : 1);
  if (modes > 1) throw support::Error("choose one of --json, --fields, --connect and --output");
  const bool as_agent = !options.address.empty() || (modes == 0 && !support::environment("GATORD_ADDRESS").empty());
  support::OutputFile::refuse_same_file(options.file, options.output);

  support::InputFile file(options.file);
  const bool prints_to_terminal = (options.json || options.fields) && ::isatty(STDOUT_FILENO) == 1;
  support::ProgressBar progress(file.name(), file.size(), !prints_to_terminal);
  TraceLog log;
  const std::unique_ptr<Trace> trace = open({file, log, [&] { progress.update(file.offset()); }});
  int status = support::exit_passed;
  if (as_agent)
    status = connect_agents(options.address, 1, [&](std::size_t /*number*/) {
      return make_trace_agent(*trace, log, options.selection_timeout);
    });
  else
    write_output(*trace, log, options, progress);

  progress.erase();
  for (const std::string& message : log.messages()) support::complain(file.name() + ": " + message);
  return log.damaged() ? support::exit_failed : status;
}

}  // namespace

Subcommand trace_command(const TraceFormat& format) {
  using support::store;
  const auto o = std::make_shared<TraceOptions>();
  std::vector<support::Option> options{
      {"file", takes::file, "The trace; - is standard input", store(o->file), support::Option::required},
      {"--fields", takes::nothing, "Print every field of every record", store(o->fields)},
      {"--json", takes::nothing, "Print everything as JSON", store(o->json)},
      connect_option(o->address),
      {"--wait", takes::duration, "As an agent, wait this long for a selection of counters (3s)",
       [o](const std::string& text) { o->selection_timeout = support::duration_option(text); }},
      {"-o,--output", takes::text("RECORDING"), "Write all of it as a recording", store(o->output)},
  };
  OpenTrace open = format.prepare(options);
  return {std::string(format.name), std::string(format.help), std::move(options),
          [o, open = std::move(open)] { return run(*o, open); }};
}

}  // namespace gatord::sim
