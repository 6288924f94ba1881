#include "client-sim/replay/replay.hpp"

#include "client-sim/cli/commands.hpp"
#include "gatord/protocol/framer.hpp"
#include "support/error.hpp"

namespace gatord::sim {
namespace {

struct ReplayOptions {
  std::string recording;
  std::string address;
  std::optional<double> speed = 1;
};

std::optional<double> speed_option(const std::string& text) {
  if (text == "max") return std::nullopt;
  const auto speed = support::parse_number(text);
  if (!speed || *speed <= 0) throw support::Error('"' + text + "\" is neither a number above 0 nor max");
  return static_cast<double>(*speed);
}

int replay(const ReplayOptions& options) {
  support::InputFile file(options.recording);
  if (const auto lack = protocol::lack_of_recording(file.peek(protocol::header_size + 4)))
    file.refuse("a recording (" + *lack + ')');
  return connect_agents(options.address, 1,
                        [&](std::size_t /*number*/) { return make_replay_agent(file, options.speed); });
}

}  // namespace

Subcommand replay_command() {
  const auto o = std::make_shared<ReplayOptions>();
  return {"replay",
          "Send a recording, byte for byte",
          {{"recording", takes::file, "The recording; - is standard input", support::store(o->recording),
            support::Option::required},
           connect_option(o->address),
           {"--speed", takes::text("FACTOR|max"), "How many times faster than it was recorded (1)",
            [o](const std::string& text) { o->speed = speed_option(text); }}},
          [o] { return replay(*o); }};
}

}  // namespace gatord::sim
