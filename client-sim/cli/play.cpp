#include <array>

#include "client-sim/cli/commands.hpp"
#include "client-sim/scenario/scenario.hpp"
#include "support/text/text.hpp"

namespace gatord::sim {
namespace {

struct PlayOptions {
  std::string scenario;
  std::string address;
  std::size_t agents = 1;
  std::optional<Duration> duration;
  std::optional<protocol::ByteOrder> order;
  bool annotates = false;
  AnnotationTarget annotations;
};

int play(const PlayOptions& options) {
  Scenario scenario = options.scenario.empty() ? default_scenario()
                                               : parse_scenario(support::read_text(options.scenario), options.scenario);
  if (options.duration) scenario.duration = options.duration;
  scenario.identity.order = options.order.value_or(scenario.identity.order);
  scenario.clock_offset = Duration(support::raw_clock_ns()) - support::Clock::now().time_since_epoch();
  if (options.annotates || options.annotations.tcp) {
    const std::size_t threads = 1 + scenario.networks.size();
    return connect_agents(options.annotations.address(), options.agents * threads, [&](std::size_t number) {
      return make_annotating_thread(scenario, number / threads, number % threads);
    });
  }
  return connect_agents(options.address, options.agents,
                        [&](std::size_t number) { return make_scenario_agent(scenario, number); });
}

protocol::ByteOrder byte_order_option(const std::string& text) {
  constexpr std::array<std::string_view, 2> names{"little", "big"};
  return support::choose(text, names) == 0 ? protocol::ByteOrder::little : protocol::ByteOrder::big;
}

}  // namespace

Subcommand play_command() {
  const auto o = std::make_shared<PlayOptions>();
  Subcommand command{
      "play",
      "Act as a well-behaved agent with synthetic data",
      {{"scenario", takes::file, "A TOML scenario (by default, a simulated NPU)", support::store(o->scenario)},
       connect_option(o->address),
       {"--agents", takes::count, "How many agents to run at once (1)",
        [o](const std::string& text) { o->agents = support::count_option(text, 1, 100'000); }},
       {"--duration", takes::duration, "End after this long, and not only when interrupted",
        [o](const std::string& text) { o->duration = support::duration_option(text); }},
       {"--byte-order", takes::text("ORDER"), "little or big",
        [o](const std::string& text) { o->order = byte_order_option(text); }},
       {"--annotations", takes::nothing, "Be a process that sends Streamline annotations",
        support::store(o->annotates)}},
      [o] { return play(*o); }};
  o->annotations.add_options(command.options);
  return command;
}

}  // namespace gatord::sim
