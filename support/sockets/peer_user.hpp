#pragma once

#include <sys/types.h>

#include <optional>

namespace gatord::sockets {

/// The user who owns the other end of a TCP connection within this machine. Nothing if no process holds that end.
std::optional<uid_t> peer_user(int descriptor);

namespace detail {

// The two ways to ask. The first takes constant time, but a board's kernel can lack it.
std::optional<uid_t> peer_user_by_netlink(int descriptor, bool& is_supported);
std::optional<uid_t> peer_user_by_proc(int descriptor);

}  // namespace detail
}  // namespace gatord::sockets
