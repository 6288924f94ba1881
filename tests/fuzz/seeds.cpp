// fuzz_seeds FOLDER: writes starting inputs for each target, from our own simulator and examples.

#include <filesystem>
#include <map>

#include "gatord/protocol/annotate/messages.hpp"
#include "server/ingest/annotate/reader.hpp"
#include "server/ingest/pipe/reader.hpp"
#include "server/report/export/exporter.hpp"
#include "support/files/input_file.hpp"
#include "support/files/output_file.hpp"
#include "tests/helpers/synthetic.hpp"

namespace {

using namespace gatord;

/// Scopes, steps and both on their channels, with named channels, numbered markers and jobs that need each other.
protocol::Buffer annotation_habits() {
  namespace annotate = protocol::annotate;
  protocol::Buffer stream;
  encode(stream, annotate::Greeting{.thread = 1, .process = 1});
  std::int64_t time = 0;
  for (annotate::Id round = 0; round < 3; ++round) {
    // A letter is a text, a dot is an end, and a digit is the channel of those that follow.
    annotate::Id channel = 0;
    for (const char& step : std::string_view("0fp..1ab0g1c0.9xyz..")) {
      time += 10;
      if (step >= '0' && step <= '9')
        channel = 11 * static_cast<annotate::Id>(step - '0');
      else
        encode(stream, annotate::Text{time, channel, {}, {&step, step == '.' ? 0U : 1U}});
    }
    encode(stream, annotate::ChannelName{time, 11 * round, 0, "lane"});
    encode(stream, annotate::Marker{time, {}, "token " + std::to_string(round)});
    encode(stream, annotate::Job{1, round, 1, time, 500, {}, {round - 1}, "job"});
    encode(stream, annotate::ActivitySwitch{time, 0, 1, round});
  }
  return stream;
}

/// In the form that the target takes.
std::string capture_of(protocol::Bytes pipe, protocol::Bytes annotations) {
  std::map<std::string, std::string> files;
  const auto exporter = report::make_apc_exporter(
      ".", [&](const std::string& file, std::string_view part) { files[file] += part; }, [] { return false; });
  model::AgentModel agent({.listener = exporter.get()});
  ingest::PipeReader(agent).feed(pipe);
  exporter->end_agent({});
  model::AgentModel annotating({.listener = exporter.get()});
  ingest::AnnotatingProcess process(annotating);
  annotating.set_metadata(ingest::annotation_metadata(1, "seed", nullptr));
  ingest::AnnotationReader(process).feed(annotations);
  exporter->end_agent(annotating.snapshot());
  exporter->finish();
  return files["captured.xml"] + '\0' + files["events.xml"] + '\0' + files["0000000000"];
}

void write_seeds(const std::filesystem::path& folder) {
  int number = 0;
  const auto save = [&](const char* target, protocol::Bytes bytes) {
    std::filesystem::create_directories(folder / target);
    support::OutputFile file(folder / target / ("seed-" + std::to_string(++number)),
                             support::OutputFile::Replaces::anything);
    file.write(protocol::as_text(bytes));
    file.commit();
  };
  sim::Scenario scenario = sim::default_scenario();
  scenario.networks.at(0).layers.resize(3);
  for (int variant = 0; variant < 10; ++variant) {
    scenario.identity.dialect = static_cast<protocol::Dialect>(variant / 2);
    scenario.identity.order = static_cast<protocol::ByteOrder>(variant % 2);
    save("stream", synthetic::play(scenario, std::chrono::milliseconds(30)));
  }
  scenario.duration = std::chrono::milliseconds(30);
  for (const std::size_t thread : {0U, 1U}) {
    protocol::Buffer stream;
    const auto agent = sim::make_annotating_thread(scenario, 0, thread);
    for (std::optional<sim::Time> now = sim::Time(); now;) now = agent->produce(*now, stream);
    save("annotations", stream);
  }
  save("annotations", annotation_habits());
  save("apc",
       protocol::as_bytes(capture_of(synthetic::play(scenario, std::chrono::milliseconds(11)), annotation_habits())));
  save("profiler", protocol::as_bytes(R"({"ArmNN": {"inference_measurements": {"raw": [9], "unit": "us",
    "layer_measurements": {"raw": [8], "unit": "us", "NeonPadWorkload_Execute": {"raw": [3], "unit": "us"}}}}})"));
  for (const auto& entry : std::filesystem::directory_iterator(GATORD_SOURCE_DIR "/configs")) {
    if (entry.path().extension() == ".commands") save("commands", protocol::as_bytes(support::read_text(entry.path())));
  }
  for (const bool variant : {false, true}) {
    save("npd", synthetic::npd_file(4, variant ? 128 : 192));
    save("tidl", synthetic::tidl_log(variant ? 1 : 3));
    save("ptt", synthetic::ptt_file(12, variant, true));
    save("ptt", synthetic::ptt_file(12, variant, false));
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  write_seeds(argv[1]);
}
