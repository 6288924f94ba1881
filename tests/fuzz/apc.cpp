// A capture, through to every kind of report. The input is captured.xml, a NUL, events.xml, a NUL, and the data file.

#include <algorithm>

#include "server/ingest/apc/reader.hpp"
#include "support/error.hpp"
#include "tests/fuzz/outputs.hpp"

namespace gatord::fuzz {
namespace {

std::optional<std::string> take_file(protocol::Bytes& input) {
  const std::size_t end = protocol::as_text(input).find('\0');
  if (end == std::string_view::npos) return std::nullopt;
  std::string text(protocol::as_text(input.first(end)));
  input = input.subspan(end + 1);
  return text;
}

std::string capture_report(protocol::Bytes input, report::Exporter* exporter) {
  const std::size_t choice = input.size();
  const ingest::apc::XmlFiles xml{take_file(input), take_file(input)};
  const auto read = [input](std::uint64_t offset, std::span<std::uint8_t> into) {
    require(offset + into.size() <= input.size(), "reads stay inside the file");
    std::ranges::copy(input.subspan(offset, into.size()), into.begin());
  };
  const mock::Limits limits{.max_counters = 64, .max_entities = 1024, .max_agents = 16};
  std::optional<ingest::ApcReader> reader;
  if (support::Failure refusal = support::failure_of([&] {
        reader.emplace(ingest::apc::DataFile{input.size(), read}, xml, limits);
      }))
    return *refusal;
  std::string text;
  for (std::size_t number = 0; number < reader->agent_count(); ++number) {
    mock::Agent agent = reader->read(number, {{limits, 8, 1000, exporter}});
    if (exporter != nullptr) exporter->end_agent(agent);
    // A listener has annotations read twice, and the second reading can tell a habit at an earlier byte.
    if (agent.speaks == mock::Protocol::annotate) agent.findings.clear();
    text += reports_of(std::move(agent), choice);
  }
  return text;
}

}  // namespace
}  // namespace gatord::fuzz

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace gatord::fuzz;
  const auto exporter = some_exporter(size);
  require(capture_report({data, size}, exporter.get()) == capture_report({data, size}, nullptr),
          "a listener does not change the report");
  exporter->finish();
  return 0;
}
