#include <unistd.h>

#include <filesystem>
#include <optional>

#include "client-sim/cli/commands.hpp"
#include "gatord/protocol/framer.hpp"
#include "gatord/protocol/metadata.hpp"
#include "support/error.hpp"
#include "support/files/output_file.hpp"
#include "support/files/overwriting.hpp"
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

/// The software and the process that a stream names at its start. Empty if it names none.
std::string writer_of(protocol::Bytes stream) {
  protocol::Framer framer;
  protocol::Packet packet;
  if (!framer.next(stream, packet)) return {};
  const auto metadata = protocol::decode_metadata(packet).value;
  return metadata ? metadata->software_version + " " + metadata->process_name : "";
}

bool is_earlier_conversion(const std::string& path, protocol::Bytes new_stream) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return false;
  if (std::filesystem::exists(path + std::string(support::record_suffix), ignored)) return false;
  return writer_of(support::InputFile(path).peek(4096)) == writer_of(new_stream);
}

/// A run that a server has recorded is never replaced. An earlier conversion is, since its trace can give it again.
void write_recording(Trace& trace, TraceLog& log, const TraceOptions& options) {
  std::optional<support::OutputFile> output;
  record_trace(trace, log, [&](std::string_view part) {
    if (!output) {
      if (!is_earlier_conversion(options.output, protocol::as_bytes(part)))
        support::refuse_overwriting({options.output}, {options.file});
      output.emplace(options.output, support::OutputFile::Replaces::anything);
    }
    output->write(part);
  });
  output.value().commit();
}

void write_output(Trace& trace, const TraceOptions& options, support::ProgressBar& progress) {
  const auto terminal = support::Terminal::of(STDOUT_FILENO);
  support::OutputFile output("-");
  const support::Sink sink = [&output](std::string_view part) { output.write(part); };
  if (options.json) {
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
  else if (!options.output.empty())
    write_recording(*trace, log, options);
  else
    write_output(*trace, options, progress);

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
