// An agent's stream, through to every kind of report.

#include "server/compare/diff.hpp"
#include "server/ingest/pipe/dissector.hpp"
#include "server/ingest/pipe/reader.hpp"
#include "server/report/export/exporter.hpp"
#include "server/report/machine/json.hpp"
#include "server/report/machine/junit.hpp"
#include "server/report/machine/metrics.hpp"
#include "server/report/text/text.hpp"
#include "support/text/text.hpp"
#include "tests/fuzz/outputs.hpp"
#include "tests/fuzz/target.hpp"
#include "tests/helpers/streams.hpp"

namespace gatord::fuzz {
namespace {

void require_harmless(std::string_view text) {
  require(support::printable(text, "\n") == text, "text has no control characters");
}

struct Dissecting : ingest::PacketObserver {
  void on_packet(const ingest::SeenPacket& seen) override { require_harmless(ingest::dissect(seen)); }
  void on_broken_stream(std::uint64_t offset, protocol::Bytes rest, const protocol::Problem& problem) override {
    require_harmless(ingest::dissect_broken(offset, rest, problem));
  }
};

mock::Snapshot read_stream(protocol::Bytes stream, std::size_t piece, model::EventListener* listener,
                           ingest::PacketObserver* observer) {
  // Small limits, so that short inputs reach them.
  const mock::Limits limits{
      .max_counters = 512, .max_entities = stream.size() % 2 == 0 ? 16U : 256U, .max_labels = 64, .max_findings = 8};
  testing_support::Profile profile({limits, 8, 1000, listener}, observer,
                                   piece == SIZE_MAX ? ingest::best_kernel() : ingest::Kernel::portable);
  for (; !stream.empty(); stream = stream.subspan(std::min(piece, stream.size())))
    profile.feed(stream.first(std::min(piece, stream.size())));
  profile.finish();
  return {.agents = {std::make_shared<const mock::Agent>(profile.snapshot())}};
}

std::string json_of(const mock::Snapshot& snapshot) {
  std::string text;
  report::write_report(snapshot, [&](std::string_view part) { text += part; });
  return text;
}

void test_stream(protocol::Bytes stream) {
  const mock::Snapshot whole = read_stream(stream, SIZE_MAX, nullptr, nullptr);
  const mock::Agent& agent = *whole.agents.front();
  const auto exporter = some_exporter(stream.size() / 3);
  Dissecting dissecting;
  const bool dissects = stream.size() % 3 == 1;
  require(json_of(read_stream(stream, 1 + stream.size() % 61, dissects ? nullptr : exporter.get(),
                              dissects ? &dissecting : nullptr)) == json_of(whole),
          "reads, kernel and observer do not change the report");
  exporter->end_agent(agent);
  exporter->finish();

  require_harmless(report::agent_text(agent, {.width = stream.size() % 200},
                                      static_cast<report::DirectoryStyle>(stream.size() / 2 % 2)) +
                   report::junit_xml(whole) + report::metrics_text(whole));
  const compare::Difference difference = compare::diff(agent, agent, {}, {});
  const bool has_no_doubts = agent.gaps.empty() && agent.warnings == 0;
  require(difference.directory_changes == 0 && (difference.past_tolerance == 0 || !has_no_doubts),
          "a whole recording equals itself");
}

}  // namespace
}  // namespace gatord::fuzz

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  gatord::fuzz::test_stream({data, size});
  return 0;
}
