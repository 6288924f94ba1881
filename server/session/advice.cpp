#include "server/session/advice.hpp"

#include <algorithm>
#include <csignal>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "gatord/mock/mock_server.hpp"
#include "server/script/plan.hpp"

namespace gatord::session {
namespace {

using Advice = std::vector<std::string>;

bool is_armnn(const mock::Agent& agent) { return !agent.release.empty(); }

bool shows_loss(const mock::Agent& agent) {
  return agent.count_finding("dropped-packets") + agent.count_finding("fewer-inferences") +
             agent.count_finding("timeline-loss") >
         0;
}

template <class Predicate>
bool any_agent(const FailedRun& run, Predicate holds) {
  return std::ranges::any_of(run.snapshot.agents, [&](const auto& agent) { return holds(*agent); });
}

Advice why_nothing_connected(const FailedRun& run) {
  if (run.snapshot.rejected > 0) return {"Something connected, but did not complete the handshake; see above."};
  if (run.program.has_failed_by_itself)
    return {"The program failed before any agent connected. Its own output should say why."};
  if (!run.preload.advice.empty() && run.preload.figures) return {};

  const bool on_armnn_socket = std::ranges::count(run.addresses, mock::armnn_address) > 0;
  std::string text = fmt::format("Nothing connected to {}. ", fmt::join(run.addresses, " or "));
  if (!run.has_program) {
    return {text +
            "An agent has to be given that address, as in GATORD_ADDRESS. On another machine, it needs one that is "
            "not loopback, and Arm NN needs the preload library or gatord-sim bridge."};
  }
  if (run.preload.figures)
    text +=
        "The preload library (see --preload) saw no runtime of a shared Arm NN. One that it cannot reach, as in a "
        "static program or one that clears LD_PRELOAD,";
  else
    text += "Without the preload library (see --preload), Arm NN";
  text += on_armnn_socket || !run.program.taken_addresses.empty()
              ? " connects only if m_ProfilingOptions.m_EnableProfiling is set and m_FileOnly is not."
              : " connects only to @gatord_namespace, which --listen left out.";
  return {text +
          " Arm's annotation client connects after ANNOTATE_SETUP. Other agents take the address from GATORD_ADDRESS."};
}

Advice after_late_acknowledgement(const FailedRun& run) {
  constexpr auto armnn_waits = std::chrono::seconds(3);
  for (const auto& agent : run.snapshot.agents) {
    if (agent->speaks != mock::Protocol::pipe) continue;
    const auto delay = script::Plan(run.script, agent->metadata, agent->speaks).acknowledgement().delay;
    if (!delay)
      return {"The command file has ACK NEVER, and an agent sends only its metadata until it is acknowledged."};
    if (*delay > support::Duration::zero() && !agent->has_directory)
      return {"The agent ended before the acknowledgement that the command file delays with ACK AFTER."};
    if (*delay >= armnn_waits && is_armnn(*agent))
      return {
          "The command file's ACK AFTER is longer than the 3 s that Arm NN waits, so its timeline can miss the "
          "application's start. With --preload it waits longer."};
  }
  return {};
}

/// Names the first line with that command, if there is one.
template <class Fault>
void blame(const FailedRun& run, std::string_view effect, Advice& advice) {
  for (const script::Outline& outline : run.script.lines.outlines()) {
    if (!outline.is_fault()) continue;
    const script::Line line = run.script.lines.parse(outline);
    if (std::holds_alternative<Fault>(line.command))
      return advice.push_back(fmt::format("Line {}, {}, {}", line.number, protocol::excerpt(line.text), effect));
  }
}

/// Advice on the faults that the command file caused on purpose.
Advice after_faults(const FailedRun& run) {
  Advice advice = after_late_acknowledgement(run);
  if (any_agent(run, [](const mock::Agent& agent) { return is_armnn(agent) && shows_loss(agent); })) {
    blame<script::Stall>(run,
                         "made the server stop reading, and Arm NN drops the packets that do not fit in its socket. "
                         "With --preload it waits for room.",
                         advice);
  }
  if (!run.program.has_failed_by_itself || !any_agent(run, is_armnn)) return advice;
  blame<script::Disconnect>(run, "made the server hang up. Arm NN dies of that, unless it runs under --preload.",
                            advice);
  blame<script::SendBytes>(
      run, "sent bytes of its own. Arm NN aborts on a part of a packet, unless it runs under --preload.", advice);
  if (advice.empty() && run.program.status == 128 + SIGABRT) {
    advice.emplace_back(
        "The application aborted. If it printed BufferExhaustion, its inferences outran Arm NN's send thread, whatever "
        "the server did. Under a fault, only --preload cures that.");
  }
  return advice;
}

/// Advice on the known faults of an Arm NN that the preload library did not reach.
Advice after_habits(const FailedRun& run) {
  Advice advice;
  const auto advise_if = [&](const auto& applies, const std::string& habit) {
    const auto has_it = [&](const mock::Agent& agent) {
      return is_armnn(agent) && !agent.preparation && applies(agent);
    };
    if (any_agent(run, has_it))
      advice.push_back(habit + " The preload library cures that where it takes effect; --preload insists on it.");
  };
  const bool aborted = run.program.status == 128 + SIGABRT;
  advise_if([&](const mock::Agent&) { return aborted; },
            "The application aborted. If it printed BufferExhaustion, its inferences or the load of a large network "
            "outran Arm NN's send thread. If it printed SocketConnectionException, the server hung up.");
  advise_if([&](const mock::Agent&) { return run.program.status == 128 + SIGPIPE; },
            "The application died of SIGPIPE, as Arm NN does when the server hangs up.");
  advise_if(
      [&](const mock::Agent& agent) {
        return !aborted && run.selection_sent && agent.capture_count == 0 && agent.errors == 0;
      },
      "The application ended before its counter selection was in force, so no counter was captured.");
  advise_if(
      [&](const mock::Agent& agent) {
        return !aborted && agent.timeline.packets > 0 && agent.timeline.networks.empty();
      },
      "The timeline was on, but never described a network. Either no network was loaded, or its load failed. "
      "With the timeline on, a load of 150 layers or more can fail with BufferExhaustion.");
  advise_if(shows_loss, "Arm NN drops packets that do not fit in its socket.");
  return advice;
}

Advice likely_causes(const FailedRun& run) {
  if (run.snapshot.agents.empty()) return why_nothing_connected(run);
  if (script::injects_fault(run.script)) return after_faults(run);
  return after_habits(run);
}

}  // namespace

std::vector<std::string> advise(const FailedRun& run) {
  Advice advice = likely_causes(run);
  const bool lacks_agent = std::ranges::any_of(run.snapshot.verdict.reasons, [](const mock::Reason& reason) {
    return reason.code == mock::Reason::no_agent || reason.code == mock::Reason::missing_agent;
  });
  if (lacks_agent && !run.program.has_failed_by_itself && !run.program.taken_addresses.empty()) {
    advice.push_back(fmt::format("Another process held {}, so a static program could not get through. Use --isolate.",
                                 fmt::join(run.program.taken_addresses, " and ")));
  }
  return advice;
}

}  // namespace gatord::session
