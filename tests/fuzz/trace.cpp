#include <sys/mman.h>

#include <algorithm>

#include "client-sim/formats/formats.hpp"
#include "server/ingest/pipe/reader.hpp"
#include "tests/fuzz/target.hpp"
#include "tests/helpers/streams.hpp"

namespace gatord::fuzz {
namespace {

void check_recording(sim::Trace& trace, sim::TraceLog& log) {
  testing_support::Profile profile;
  sim::record_trace(trace, log, [&](std::string_view part) { profile.feed(protocol::as_bytes(part)); });
  profile.finish();
  require(profile.snapshot().errors == 0, "a trace's agent causes no error finding");
}

}  // namespace

void test_trace_format(const char* name, const std::uint8_t* data, std::size_t size) {
  const support::Descriptor memory(::memfd_create("input", 0));
  support::write_all(memory.get(), protocol::as_text({data, size}));

  std::vector<support::Option> options;
  const auto open = std::ranges::find(sim::trace_formats, name, &sim::TraceFormat::name)->prepare(options);
  for (const support::Option& option : options) {
    if (option.names == "--clock-mhz" && size % 2 == 0) option.set("800");
  }

  const support::Sink discard = [](std::string_view /*text*/) {};
  for (int mode = 0; mode < 4; ++mode) {
    support::InputFile file("/proc/self/fd/" + std::to_string(memory.get()));
    sim::TraceLog log;
    std::unique_ptr<sim::Trace> trace;
    try {
      trace = open({file, log});
    } catch (const std::runtime_error&) {
      return;
    }
    if (mode == 0) trace->print_report(discard, {.width = size % 200});
    if (mode == 1) trace->print_fields(discard);
    if (mode == 2) support::json_object([&](support::JsonWriter& json) { trace->print_json(json); });
    if (mode == 3) check_recording(*trace, log);
  }
}

}  // namespace gatord::fuzz
