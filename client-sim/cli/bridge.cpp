#include "client-sim/bridge/bridge.hpp"

#include <unistd.h>

#include "client-sim/cli/commands.hpp"
#include "support/error.hpp"
#include "support/files/file.hpp"
#include "support/files/output_file.hpp"

namespace gatord::sim {
namespace {

struct Options {
  std::string address;
  std::string listen{protocol::armnn_address};
  std::size_t buffer_size = 64U << 20;
  std::string ready_file;
};

int bridge(const Options& options) {
  const sockets::Address server = server_address(options.address);
  if (server.text() == options.listen) throw support::Error("the bridge would connect to itself at " + options.listen);
  const auto announce = [&](const std::string& address) {
    support::complain("listening on " + address + ", for the server at " + server.text());
    if (options.ready_file.empty()) return;
    support::OutputFile file(options.ready_file);
    file.write_whole(support::json_object([&](support::JsonWriter& json) {
      json.field("pid", ::getpid());
      json.values("listen", std::vector{address});
    }));
  };
  const bool whole =
      run_bridge({sockets::Address(options.listen), server, options.buffer_size, announce, support::complain});
  // A script that waits for the next bridge must not find this one's file.
  support::remove_regular_file(options.ready_file);
  return whole ? support::exit_passed : support::exit_failed;
}

}  // namespace

Subcommand bridge_command() {
  const auto o = std::make_shared<Options>();
  return {
      "bridge",
      "Carry Arm NN's local socket to a server on another machine",
      {connect_option(o->address),
       {"--listen", takes::text("ADDR"), "Where applications connect (@gatord_namespace)", support::store(o->listen)},
       {"--buffer", takes::size, "How much of each application's data may wait for the server (64MiB)",
        [o](const std::string& text) { o->buffer_size = support::count_option(text, 4096, UINT32_MAX); }},
       {"--ready-file", takes::output, "Write the pid and the address as JSON once it accepts",
        support::store(o->ready_file)}},
      [o] { return bridge(*o); }};
}

}  // namespace gatord::sim
