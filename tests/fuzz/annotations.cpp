// Two threads of an annotating process, through to every kind of report.

#include "server/ingest/annotate/reader.hpp"
#include "server/report/export/exporter.hpp"
#include "server/report/machine/json.hpp"
#include "server/report/machine/metrics.hpp"
#include "server/report/text/text.hpp"
#include "support/text/text.hpp"
#include "tests/fuzz/outputs.hpp"
#include "tests/fuzz/target.hpp"

namespace gatord::fuzz {
namespace {

struct Checking : ingest::PacketObserver {
  void on_packet(const ingest::SeenPacket& /*seen*/) override {}
  void on_broken_stream(std::uint64_t /*offset*/, protocol::Bytes /*rest*/,
                        const protocol::Problem& /*problem*/) override {}
  void on_annotation(const std::string& line) override {
    require(support::printable(line, "\n") == line, "a line has no control characters");
  }
};

std::string report_of(protocol::Bytes stream, std::size_t piece, model::EventListener* listener,
                      ingest::PacketObserver* observer) {
  model::AgentModel model(
      {{.max_counters = 64, .max_entities = stream.size() % 3 == 0 ? 16U : 1024U, .max_findings = 8},
       8,
       1000,
       listener});
  ingest::AnnotatingProcess process(model);
  model.set_metadata(ingest::annotation_metadata(1, "fuzz", nullptr));
  for (int thread = 0; thread < 2; ++thread) {
    ingest::AnnotationReader reader(process, observer);
    for (protocol::Bytes rest = stream; !rest.empty(); rest = rest.subspan(std::min(piece, rest.size())))
      reader.feed(rest.first(std::min(piece, rest.size())));
    if (observer != nullptr) require(model.snapshot().speaks == mock::Protocol::annotate, "a look changes nothing");
    reader.finish();
  }
  process.finish();
  const mock::Snapshot snapshot{.agents = {std::make_shared<const mock::Agent>(model.snapshot())}};
  std::string text =
      report::agent_text(*snapshot.agents.front(), {.width = stream.size() % 200}) + report::metrics_text(snapshot) +
      report::spans_text(
          *snapshot.agents.front(), {},
          {.by = static_cast<report::LayerView::Group>(stream.size() % report::LayerView::group_names.size())});
  require(support::printable(text, "\n") == text, "text has no control characters");
  report::write_report(snapshot, [&](std::string_view part) { text += part; });
  return text;
}

void test_annotations(protocol::Bytes stream) {
  const auto exporter = some_exporter(stream.size());
  Checking checking;
  require(report_of(stream, 1 + stream.size() % 61, exporter.get(), &checking) ==
              report_of(stream, SIZE_MAX, nullptr, nullptr),
          "reads, listener and observer do not change the report");
  exporter->end_agent({});
  exporter->finish();
}

}  // namespace
}  // namespace gatord::fuzz

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  gatord::fuzz::test_annotations({data, size});
  return 0;
}
