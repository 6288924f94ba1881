#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "gatord/mock/snapshot.hpp"
#include "server/conform/probe.hpp"

namespace gatord::conform {

enum class Level : std::uint8_t { must, should };

constexpr std::string_view name_of(Level level) { return level == Level::must ? "must" : "should"; }

/// One requirement, and the steps that try it.
struct Case {
  enum class Start : std::uint8_t {
    acknowledged,       ///< On any connection, with no counters selected.
    uncommanded,        ///< Acknowledged, and nothing else has been sent.
    unacknowledged,     ///< Nothing has been sent.
    fresh_if_possible,  ///< A new connection if the program can be restarted. The case does the handshake.
    as_it_is,           ///< Any connection. The case does what is left of the handshake.
  };

  std::string_view id;
  Level level;
  std::string_view title;
  void (*run)(Probe&);
  /// The cases without which this one can show nothing. If one of them failed, it is skipped.
  std::vector<std::string_view> needs;
  Start start = Start::acknowledged;
  /// Later cases get a new program, since this one has been treated in an unusual way.
  bool restart_afterwards = false;
  /// If set, the case is also judged on each whole connection of the suite. It throws Failed.
  void (*judge_stream)(const mock::Agent&) = nullptr;
};

/// In the order in which they run: those that can end a connection come last.
std::span<const Case> all_cases();

// A file for each topic:
std::vector<Case> handshake_cases();
std::vector<Case> selection_cases();
std::vector<Case> timing_cases();
std::vector<Case> counter_cases();
std::vector<Case> timeline_cases();
std::vector<Case> job_cases();
std::vector<Case> stream_cases();
std::vector<Case> robustness_cases();

}  // namespace gatord::conform
