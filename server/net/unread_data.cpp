#include "server/net/unread_data.hpp"

#include "server/net/connection_policy.hpp"

namespace gatord::net {

void UnreadData::update(const Progress& now) {
  if (!has_begun_) at_first_ = now;
  has_begun_ = true;
  std::erase_if(at_first_, [&](const auto& earlier) {
    const auto found = now.find(earlier.first);
    // The socket of an agent that keeps sending may never be empty.
    return found == now.end() || found->second >= earlier.second + ConnectionPolicy::most_in_transit;
  });
}

}  // namespace gatord::net
