#pragma once

// What a choice can ask of a peer.

#include <cstdint>
#include <optional>
#include <string>

#include "gatord/mock/snapshot.hpp"

namespace gatord::ledger {

/// What the peer says of itself. What is not known fits every choice.
struct Identity {
  std::optional<std::uint32_t> pid{};
  std::optional<std::string> process{};

  [[nodiscard]] bool fits(const mock::Choice& choice) const;
};

/// What follows from the address that it came to, and from its own.
struct Tags {
  std::string session{};  ///< Empty outside of sessions.
  mock::Labels labels{};

  bool operator==(const Tags&) const = default;
};

/// Whether the choice means every agent of its session or server from `first` on, whatever its process and labels.
bool takes_all_from(const mock::Choice& choice, mock::AgentId first);

}  // namespace gatord::ledger
