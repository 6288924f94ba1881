
#include <fmt/format.h>

#include "server/conform/case.hpp"
#include "server/conform/steps.hpp"

namespace gatord::conform {
namespace {

using namespace std::chrono_literals;
using protocol::PacketKind;

void begins_with_metadata(Probe& probe) {
  probe.await_metadata();
  if (!probe.message(0).valid) throw Failed("valid stream metadata", probe.model().findings.list().front().message());
}

void is_silent_before_acknowledgement(Probe& probe) {
  probe.await_metadata();
  if (const auto other =
          probe.find(0, 700ms, [](const Message& message) { return message.kind != PacketKind::metadata; }))
    throw Failed("nothing but stream metadata",
                 fmt::format("a packet of the kind \"{}\"", name_of(probe.message(*other).kind)));
}

void repeats_metadata(Probe& probe) {
  probe.await_metadata();
  if (!probe.find(1, 2500ms, [](const Message& message) { return message.kind == PacketKind::metadata; }))
    throw Failed("the stream metadata again after a second", "only the first");
}

void accepts_late_acknowledgement(Probe& probe) {
  probe.await_metadata();
  probe.listen(probe.introduced_at() + 2500ms - probe.link().now());
  probe.acknowledge();
}

void sends_directory_unasked(Probe& probe) { probe.acknowledge(); }

void captures_nothing_unasked(Probe& probe) {
  selectable_uids(probe);
  const auto is_capture = [](const Message& message) {
    return message.is_job_capture || message.kind == PacketKind::periodic_capture;
  };
  if (const auto capture = probe.find(0, 500ms, is_capture))
    throw Failed("no capture before a selection", "a capture of " + uids_text(probe.message(*capture).uids()));
}

void answers_directory_requests(Probe& probe) {
  for (const char* expected : {"a counter directory", "a counter directory for the second request too"}) {
    const Probe::Mark at = probe.require(probe.send(PacketKind::directory_request), expected, PacketKind::directory);
    if (!probe.message(at).valid) throw Failed("a valid directory", probe.model().findings.list().back().message());
  }
}

void keeps_its_directory(Probe& probe) {
  const protocol::Directory before = sorted(*probe.directory().directory());
  answers_directory_requests(probe);
  if (sorted(*probe.directory().directory()) != before)
    throw Failed("the same directory again", "one with other records");
}

}  // namespace

std::vector<Case> handshake_cases() {
  return {
      {"handshake.metadata",
       Level::must,
       "The first packet is valid stream metadata.",
       begins_with_metadata,
       {},
       Case::Start::unacknowledged},
      {"handshake.silence",
       Level::must,
       "Nothing but stream metadata is sent before the acknowledgement.",
       is_silent_before_acknowledgement,
       {},
       Case::Start::unacknowledged},
      {"handshake.repeat",
       Level::should,
       "The stream metadata is repeated each second until it is acknowledged.",
       repeats_metadata,
       {},
       Case::Start::unacknowledged},
      {"handshake.late-acknowledgement",
       Level::must,
       "An acknowledgement that comes after 2.5 s is accepted.",
       accepts_late_acknowledgement,
       {},
       Case::Start::unacknowledged,
       true},
      {"handshake.directory",
       Level::must,
       "A valid counter directory follows the acknowledgement, unasked.",
       sends_directory_unasked,
       {},
       Case::Start::uncommanded},
      {"handshake.no-captures", Level::must, "Nothing is captured before the first selection.",
       captures_nothing_unasked, needs_directory, Case::Start::uncommanded},
      {"directory.request", Level::must, "Each directory request is answered with a valid directory.",
       answers_directory_requests, needs_directory},
      {"directory.same",
       Level::should,
       "A directory that is sent again has the same records.",
       keeps_its_directory,
       {"handshake.directory", "directory.request"}},
  };
}

}  // namespace gatord::conform
