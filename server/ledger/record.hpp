#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "gatord/mock/snapshot.hpp"

namespace gatord::script {
struct Script;
}

namespace gatord::ledger {

/// What became of one line for one agent. These are bits, so that the outcomes of several agents fit in one.
enum LineOutcome : std::uint8_t {
  not_for_it = 0,
  met = 1,
  failed = 2,
  lacks_subject = 4,  ///< It failed because the agent has nothing of that name.
  open = 8,
};

/// All that a verdict needs of a peer. It is small, and outlives the agent's figures.
struct Facts {
  std::shared_ptr<const script::Script> script;  ///< The command file that it was given.
  std::vector<std::uint8_t> lines;               ///< An outcome for each of the file's lines.
  std::vector<std::uint64_t> sections;           ///< For each of its sections, how many agents are in it.
  std::vector<mock::Reason> faults;              ///< Those of its stream that the file does not allow.
  std::uint64_t open_faults = 0;
  mock::Rejection rejection;  ///< For a lost agent.
};

enum class Stage : std::uint8_t {
  silent,       ///< It has connected, and may turn out to be an agent.
  handshaking,  ///< It has begun to speak the protocol.
  connected,
  left,
  lost,  ///< It began to speak the protocol, and never finished its handshake.
};

/// One peer, or the sum of several that left long ago.
struct Record {
  Stage stage = Stage::left;
  mock::Protocol speaks{};
  mock::AgentId id = 0;                        ///< Of a sum, the highest. 0 for a peer that has none yet.
  std::shared_ptr<const Facts> facts{};        ///< Null before the end of the handshake.
  std::shared_ptr<const mock::Agent> agent{};  ///< Null also once its figures are dropped.
  std::uint64_t count = 1;

  [[nodiscard]] bool is_agent() const { return stage == Stage::connected || stage == Stage::left; }
};

/// The peers that a verdict is about.
struct Selection {
  std::vector<Record> records;  ///< By id, and those without one last.
  mock::Choice choice{};
  bool is_whole = true;                   ///< The choice leaves out no agent.
  std::uint64_t unsure = 0;               ///< Agents in a sum, of which the choice may mean only some.
  std::vector<Record> others{};           ///< Agents that were not chosen, where they can tell whom a line is for.
  std::uint64_t stray_count = 0;          ///< Peers that were no agents.
  std::vector<mock::Rejection> strays{};  ///< The latest of them.
};

}  // namespace gatord::ledger
