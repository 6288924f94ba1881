// A command file in both syntaxes, run against a simulated agent.

#include "server/script/parser.hpp"
#include "server/script/runner.hpp"
#include "server/verdict/records.hpp"
#include "tests/fuzz/target.hpp"
#include "tests/helpers/streams.hpp"
#include "tests/helpers/synthetic.hpp"

namespace gatord::fuzz {
namespace {

void test_commands(std::string_view text) {
  static const protocol::Buffer stream = synthetic::play(sim::default_scenario(), std::chrono::milliseconds(20));
  auto script = std::make_shared<const script::Script>();
  for (const script::Syntax syntax : {script::Syntax::gatordmock, script::Syntax::strict}) {
    try {
      script = std::make_shared<const script::Script>(script::parse_script(text, "input", syntax));
    } catch (const std::runtime_error& error) {
      require(std::string_view(error.what()).starts_with("input:"), "an error names its line");
    }
  }
  testing_support::Profile profile;
  profile.feed(stream);
  script::Runner runner(*script, profile.model, 1);
  std::optional<script::Time> now = script::Time();
  for (int step = 0; now && step < 20; ++step) {
    runner.advance(*now);
    now = runner.wake_time();
  }
  mock::Agent agent = profile.snapshot();
  runner.finish(agent);
  const mock::Snapshot judged = verdict::judge({{verdict::record_of(std::move(agent), script)}}, script);
  require(judged.verdict.state != mock::State::pending, "every expectation is judged");
}

}  // namespace
}  // namespace gatord::fuzz

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  gatord::fuzz::test_commands(gatord::protocol::as_text({data, size}));
  return 0;
}
