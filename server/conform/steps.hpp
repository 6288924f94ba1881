#pragma once

// Steps that several cases share.

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "gatord/protocol/directory.hpp"
#include "gatord/protocol/selection.hpp"
#include "server/conform/probe.hpp"

namespace gatord::conform {

/// Arm NN's shortest.
inline constexpr std::uint32_t usual_period_us = 10'000;

/// What a case needs, as a rule.
inline const std::vector<std::string_view> needs_directory{"handshake.directory"};
inline const std::vector<std::string_view> needs_echoes{"handshake.directory", "selection.answered"};
inline const std::vector<std::string_view> needs_captures{"handshake.directory", "selection.answered",
                                                          "selection.captures"};

/// All that can be selected at once. Skips the case if the agent has no counters.
Uids selectable_uids(const Probe& probe);
/// The UIDs of the first or the last of those counters. Skips the case if there is only one.
Uids first_counter(const Probe& probe);
Uids last_counter(const Probe& probe);
/// Two UIDs that no counter has.
Uids unknown_uids(const Probe& probe);

Uids sorted_uids(const Message& message);

template <class Selection>
protocol::Buffer packet_of(const Probe& probe, const Selection& selection) {
  protocol::Buffer packet;
  protocol::Writer out = probe.writer(packet);
  encode(out, selection);
  return packet;
}

/// An echo, with its UIDs sorted.
struct Echo {
  protocol::PeriodicSelection selection;
  Probe::Mark next;  ///< The position after it.

  [[nodiscard]] Duration period() const { return std::chrono::microseconds(selection.period_us); }
  [[nodiscard]] std::string text() const;
};

Echo await_echo(Probe& probe, Probe::Mark from);
Echo select(Probe& probe, const protocol::PeriodicSelection& selection);
/// Also requires that the echo does not stop the captures.
Echo start_captures(Probe& probe, std::uint32_t period_us, const Uids& uids);
/// Requires that the echo is not faster than what was asked for, beyond rounding to a timer's tick.
void require_no_shorter_period(const Echo& echo, std::uint32_t asked_us);

/// Waits until that UID has come in `count` captures, and gives them.
std::vector<Message> await_captures(Probe& probe, const Echo& echo, protocol::Uid uid, std::size_t count);
/// Requires that each echoed UID is captured, and in the end no other.
void require_exactly_echoed(Probe& probe, const Echo& echo);

/// The same as `selectable_uids`, of delta counters alone.
Uids delta_uids(const Probe& probe);
/// Requires that no delta counter keeps rising, in the captures that pass the test.
void refuse_running_totals(Probe& probe, bool (*counts)(const protocol::CaptureView&));

/// Returns once the agent has dealt with all that was sent. It leaves no counters selected.
void synchronize(Probe& probe);
/// Requires that the agent still obeys a selection, or a directory request if it has no counters.
void require_answers(Probe& probe);

/// An agent that the system holds up is quiet too. So a case listens this often, each time after an answer.
inline constexpr int quiet_rounds = 2;
/// Requires that messages of some kind, which came about every `gap`, stop coming. A few may be under way.
void require_quiet(Probe& probe, Duration gap, const std::string& what, const Probe::Test& test);

}  // namespace gatord::conform
