#include "client-sim/replay/replay.hpp"

#include <filesystem>
#include <list>
#include <map>

#include "client-sim/cli/commands.hpp"
#include "gatord/protocol/framer.hpp"
#include "gatord/protocol/recording.hpp"
#include "support/error.hpp"
#include "support/files/folder.hpp"

namespace gatord::sim {
namespace {

struct ReplayOptions {
  std::string recording;
  std::string address;
  std::optional<double> speed = 1;
  AnnotationTarget annotations;
};

std::optional<double> speed_option(const std::string& text) {
  if (text == "max") return std::nullopt;
  const auto speed = support::parse_number(text);
  if (!speed || *speed <= 0) throw support::Error('"' + text + "\" is neither a number above 0 nor max");
  return static_cast<double>(*speed);
}

int replay(const ReplayOptions& options) {
  support::raise_descriptor_limit();
  // The threads of one folder go together, so that they make the same agents.
  std::map<std::string, std::list<support::InputFile>> threads;
  int status = support::exit_passed;
  for (const std::string& path : support::find_recordings({options.recording}, protocol::is_recording).files) {
    constexpr std::size_t first_bytes = 32;
    std::list<support::InputFile> one;
    support::InputFile& file = one.emplace_back(path);
    if (protocol::annotate::looks_like_greeting(file.peek(first_bytes))) {
      std::list<support::InputFile>& folder = threads[std::filesystem::path(path).parent_path()];
      folder.splice(folder.end(), one);
      continue;
    }
    if (const auto lack = protocol::lack_of_recording(file.peek(protocol::header_size + 4)))
      file.refuse("a recording (" + *lack + ')');
    status |= connect_agents(options.address, 1,
                             [&](std::size_t /*number*/) { return make_replay_agent(file, options.speed); });
  }
  for (auto& [folder, files] : threads) {
    auto file = files.begin();
    status |= connect_agents(options.annotations.address(), files.size(),
                             [&](std::size_t /*number*/) { return make_thread_replay(*file++); });
  }
  return status;
}

}  // namespace

Subcommand replay_command() {
  const auto o = std::make_shared<ReplayOptions>();
  Subcommand command{"replay",
                     "Send a recording, byte for byte",
                     {{"recording", takes::file, "The recording, or a folder of them; - is standard input",
                       support::store(o->recording), support::Option::required},
                      connect_option(o->address),
                      {"--speed", takes::text("FACTOR|max"), "How many times faster than it was recorded (1)",
                       [o](const std::string& text) { o->speed = speed_option(text); }}},
                     [o] { return replay(*o); }};
  o->annotations.add_options(command.options);
  return command;
}

}  // namespace gatord::sim
