// The JSON of Arm NN's profiler, through to every kind of report.

#include <sys/mman.h>

#include "server/ingest/profiler/reader.hpp"
#include "support/error.hpp"
#include "tests/fuzz/outputs.hpp"

namespace gatord::fuzz {
namespace {

std::string profile_report(const std::string& path, std::size_t size, model::EventListener* listener) {
  support::InputFile file(path);
  std::optional<mock::Agent> agent;
  const model::Options options{{.max_entities = size % 3 == 0 ? 16U : 1024U}, 8, 1000, listener};
  if (support::Failure refusal = support::failure_of([&] { agent = ingest::read_profile(file, options); }))
    return *refusal;
  return agent ? reports_of(std::move(*agent), size) : "";
}

void test_profile(std::string_view text) {
  const support::Descriptor file(::memfd_create("profile", 0));
  require(!support::write_all(file.get(), text), "the input is in a file");
  const std::string path = "/proc/self/fd/" + std::to_string(file.get());
  const auto exporter = some_exporter(text.size());
  require(profile_report(path, text.size(), exporter.get()) == profile_report(path, text.size(), nullptr),
          "a listener does not change the report");
  exporter->end_agent({});
  exporter->finish();
}

}  // namespace
}  // namespace gatord::fuzz

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  gatord::fuzz::test_profile(gatord::protocol::as_text({data, size}));
  return 0;
}
