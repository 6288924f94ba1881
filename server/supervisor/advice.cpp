#include "server/supervisor/advice.hpp"

#include <algorithm>
#include <csignal>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "gatord/mock/mock_server.hpp"

namespace gatord::supervisor {
namespace {

std::string why_nothing_connected(const std::vector<std::string>& addresses) {
  const bool on_armnn_socket = std::ranges::find(addresses, mock::armnn_address) != addresses.end();
  return fmt::format(
      "Nothing connected to {}. {} With --preload, an Arm NN application connects as it is. Other agents take the "
      "address from GATORD_ADDRESS.",
      fmt::join(addresses, " or "),
      on_armnn_socket
          ? "Arm NN connects only if m_ProfilingOptions.m_EnableProfiling is set and m_FileOnly is not, and only "
            "from the same network namespace."
          : "Arm NN only connects to @gatord_namespace, which --listen left out.");
}

bool shows_loss(const mock::Agent& agent) {
  return agent.find_finding("fewer-inferences") != nullptr || agent.find_finding("timeline-loss") != nullptr;
}

}  // namespace

std::vector<std::string> advise(const FailedRun& run) {
  if (run.snapshot.agents.empty()) {
    if (run.snapshot.rejected > 0) return {"Something connected, but did not complete the handshake; see above."};
    if (!run.preloaded) return {why_nothing_connected(run.addresses)};
  }
  // The rest are habits of Arm NN that the preload library cures.
  if (run.preloaded) return {};
  std::vector<std::string> advice;
  const auto advise_if = [&](const auto& applies, const char* text) {
    if (std::ranges::any_of(run.snapshot.agents,
                            [&](const auto& agent) { return !agent->release.empty() && applies(*agent); }))
      advice.emplace_back(text);
  };
  const bool aborted = run.status == 128 + SIGABRT;
  advise_if([&](const mock::Agent&) { return aborted; },
            "The application aborted. If it printed BufferExhaustion, its inferences or the load of a large network "
            "outran Arm NN's send thread. If it printed SocketConnectionException, the server hung up. --preload cures "
            "these two.");
  advise_if([&](const mock::Agent&) { return run.status == 128 + SIGPIPE; },
            "The application died of SIGPIPE, as Arm NN does when the server hangs up. With --preload it goes on.");
  advise_if(
      [&](const mock::Agent& agent) {
        return !aborted && run.selection_sent && agent.capture_count == 0 && agent.errors == 0;
      },
      "The application ended before its counter selection was in force, so no counter was captured. --preload "
      "holds it until then.");
  advise_if(
      [&](const mock::Agent& agent) {
        return !aborted && agent.timeline.packets > 0 && agent.timeline.networks.empty();
      },
      "The timeline was on, but never described a network. Either no network was loaded, or its load failed. "
      "With the timeline on, a load of 150 layers or more can fail with BufferExhaustion, which --preload cures.");
  advise_if(shows_loss, "Arm NN drops packets that do not fit in its socket. With --preload it waits for room.");
  return advice;
}

}  // namespace gatord::supervisor
