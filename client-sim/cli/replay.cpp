#include "client-sim/replay/replay.hpp"

#include "client-sim/cli/commands.hpp"
#include "gatord/protocol/framer.hpp"
#include "support/error.hpp"
#include "support/files/folder.hpp"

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
  const auto is_recording = [](protocol::Bytes start) { return !protocol::lack_of_recording(start); };
  for (const std::string& path : support::files_of(options.recording, "recording", ".pipe", is_recording)) {
    support::InputFile file(path);
    if (const auto lack = protocol::lack_of_recording(file.peek(protocol::header_size + 4)))
      file.refuse("a recording (" + *lack + ')');
    const auto make_agent = [&](std::size_t /*number*/) { return make_replay_agent(file, options.speed); };
    if (const int status = connect_agents(options.address, 1, make_agent); status != 0) return status;
  }
  return support::exit_passed;
}

}  // namespace

Subcommand replay_command() {
  const auto o = std::make_shared<ReplayOptions>();
  return {"replay",
          "Send a recording, byte for byte",
          {{"recording", takes::file, "The recording, or a folder of them; - is standard input",
            support::store(o->recording), support::Option::required},
           connect_option(o->address),
           {"--speed", takes::text("FACTOR|max"), "How many times faster than it was recorded (1)",
            [o](const std::string& text) { o->speed = speed_option(text); }}},
          [o] { return replay(*o); }};
}

}  // namespace gatord::sim
