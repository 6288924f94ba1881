#include <algorithm>
#include <functional>

#include <fmt/format.h>

#include "server/conform/case.hpp"
#include "server/conform/steps.hpp"

namespace gatord::conform {
namespace {

using namespace std::chrono_literals;
using protocol::PacketKind;

using protocol::Code;

/// Makes the agent send packets, so that there is something to judge if no other case runs. Whether the agent obeys is
/// for the other cases to say.
void draw_out_packets(Probe& probe) {
  try {
    probe.acknowledge();
    probe.send(PacketKind::activate_timeline);
    probe.send_packets(packet_of(
        probe,
        protocol::PeriodicSelection{usual_period_us, probe.directory().admit(probe.directory().all_uids()).uids}));
    probe.listen(150ms);
  } catch (const Failed&) {
    // After a flood, the rest of the stream is not read, and so cannot be judged.
    if (probe.model().stream.packets == 0 || probe.is_flooded()) throw;
  }
}

void refuse_findings(const mock::Agent& agent, const char* expected,
                     const std::function<bool(const mock::Finding&)>& counts) {
  if (const auto found = std::ranges::find_if(agent.findings, counts); found != agent.findings.end())
    throw Failed(expected, fmt::format("{}: {}", found->info().name, found->message()));
}

void has_no_errors(const mock::Agent& agent) {
  refuse_findings(agent, "no error finding, and no wrong clock", [](const mock::Finding& finding) {
    return finding.info().severity == protocol::Severity::error || finding.problem.code == Code::wrong_clock;
  });
}

void keeps_declared_length(const mock::Agent& agent) {
  refuse_findings(agent, "no longer packet",
                  [](const mock::Finding& finding) { return finding.problem.code == Code::exceeds_declared_length; });
}

void has_plain_names(const mock::Agent& agent) {
  refuse_findings(agent, "only the characters that are allowed",
                  [](const mock::Finding& finding) { return finding.problem.code == Code::forbidden_character; });
}

void has_no_saturation(const mock::Agent& agent) {
  refuse_findings(agent, "no sample of the largest value",
                  [](const mock::Finding& finding) { return finding.problem.code == Code::saturated_sample; });
}

void is_accepted(const mock::Agent& agent) {
  if (!agent.gatord.accepts)
    throw Failed("gatord to accept the agent",
                 fmt::format("that it would drop it at byte {}: {}", agent.gatord.offset, agent.gatord.reason));
}

void loses_nothing(const mock::Agent& agent) {
  if (const auto& losses = agent.gatord.losses; !losses.empty())
    throw Failed("gatord to lose nothing", fmt::format("{}: {}", losses.front().code, losses.front().message));
}

Case on_every_connection(std::string_view id, Level level, std::string_view title, void (*judge)(const mock::Agent&)) {
  return {.id = id,
          .level = level,
          .title = title,
          .run = draw_out_packets,
          .start = Case::Start::as_it_is,
          .judge_stream = judge};
}

}  // namespace

std::vector<Case> stream_cases() {
  return {
      on_every_connection("stream.valid", Level::must,
                          "No packet, in any case of the suite, has an error finding or a wrong clock.", has_no_errors),
      on_every_connection("stream.length", Level::should, "No packet is longer than the metadata says.",
                          keeps_declared_length),
      on_every_connection("stream.names", Level::should,
                          "Texts are 7-bit ASCII. Categories, sets and units have only letters, digits and _.",
                          has_plain_names),
      on_every_connection("stream.saturation", Level::should, "No sample is saturated.", has_no_saturation),
      on_every_connection("gatord.accepts", Level::must, "gatord would accept every packet.", is_accepted),
      on_every_connection("gatord.no-loss", Level::should, "gatord would lose none of the data.", loses_nothing),
  };
}

}  // namespace gatord::conform
