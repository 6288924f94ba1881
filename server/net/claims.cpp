#include "server/net/claims.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>

namespace gatord::net {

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
  if (claims_.empty() || process == 0) return nullptr;
  const std::vector<support::ProcessId> lineage = support::lineage_of(process);
  if (lineage.empty()) {
    const auto known = std::ranges::find(known_, process, &decltype(known_)::value_type::first);
    if (known != known_.end()) return known->second;
    ++missed_;
    return nullptr;
  }
  Roster* owner = nullptr;
  for (const support::ProcessId ancestor : lineage) {
    const auto claim = std::ranges::find(claims_, ancestor, &decltype(claims_)::value_type::first);
    if (claim == claims_.end()) continue;
    owner = claim->second;
    break;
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
