#include "server/net/claims.hpp"

#include <algorithm>
#include <optional>
#include <stdexcept>
#include <string>

namespace gatord::net {
namespace {

bool is_alive(support::ProcessId process) {
  const std::optional<support::ProcessFacts> facts = support::process_facts(std::to_string(process.pid));
  return facts && facts->id == process && !facts->has_ended;
}

}  // namespace

bool Claims::add(support::ProcessId process, Roster& owner) {
  std::erase_if(claims_, [&](const auto& claim) { return claim.second == &owner && !is_alive(claim.first); });
  const auto count =
      static_cast<std::size_t>(std::ranges::count(claims_, &owner, &decltype(claims_)::value_type::second));
  if (count >= most_of_one_owner)
    throw std::invalid_argument("a session can follow only " + std::to_string(most_of_one_owner) +
                                " processes at once");
  if (!is_alive(process)) return false;
  claims_.emplace_front(process, &owner);
  return true;
}

void Claims::drop(const Roster& owner) {
  std::erase_if(claims_, [&](const auto& claim) { return claim.second == &owner; });
  for (auto& [process, roster] : known_) {
    if (roster == &owner) roster = nullptr;
  }
}

Roster* Claims::owner_of(std::uint32_t process) {
  constexpr std::size_t most_known = 1024;
  constexpr int most_steps = 1000;
  if (claims_.empty() || process == 0) return nullptr;
  Roster* owner = nullptr;
  std::uint32_t ancestor = process;
  for (int step = 0; step < most_steps && ancestor != 0 && owner == nullptr; ++step) {
    const std::optional<support::ProcessFacts> facts = support::process_facts(std::to_string(ancestor));
    if (!facts && ancestor == process) {
      const auto known = std::ranges::find(known_, process, &decltype(known_)::value_type::first);
      if (known != known_.end()) return known->second;
      ++missed_;
      return nullptr;
    }
    // An ancestor that ends meanwhile leaves the process with another parent, so the walk starts again.
    ancestor = facts ? facts->parent : process;
    if (!facts) continue;
    const auto claim = std::ranges::find(claims_, facts->id, &decltype(claims_)::value_type::first);
    if (claim != claims_.end()) owner = claim->second;
  }
  known_.emplace_front(process, owner);
  if (known_.size() > most_known) known_.pop_back();
  return owner;
}

bool Claims::has_living_process(const Roster& owner) const {
  return std::ranges::any_of(claims_,
                             [&](const auto& claim) { return claim.second == &owner && is_alive(claim.first); });
}

}  // namespace gatord::net
