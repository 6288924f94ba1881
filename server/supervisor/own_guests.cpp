#include "server/supervisor/own_guests.hpp"

#include <algorithm>
#include <utility>

#include "server/supervisor/process_tree.hpp"

namespace gatord::supervisor {

bool OwnGuests::is_invited(std::uint32_t process) {
  constexpr std::size_t most_remembered = 1024;
  if (is_isolated_) return true;
  if (process == 0) return false;  // The peer is in another pid namespace, and not in one below ours.
  const bool is_known = std::ranges::count(invited_, process) > 0;
  const std::optional<bool> is_descendant = ProcessTree::contains(static_cast<pid_t>(process));
  const bool has_gone = !is_descendant.has_value();
  if (has_gone) {
    if (!is_known) has_missed_one_ = true;
    return is_known;
  }
  if (*is_descendant && !is_known) invited_.push_back(process);
  if (invited_.size() > most_remembered) invited_.pop_front();
  return *is_descendant;
}

void OwnGuests::turn_away(support::Descriptor socket) {
  if (!other_programs_) other_programs_.emplace();
  other_programs_->add(std::move(socket));
}

}  // namespace gatord::supervisor
