#pragma once

// Stream sockets of any kind, on Asio. Include this only from files that do socket I/O: it is slow to compile.

#include <chrono>
#include <utility>  // Asio 1.81 uses std::exchange without including it.
#include <vector>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "support/sockets/address.hpp"
#include "support/text/units.hpp"

namespace gatord::sockets {

namespace asio = boost::asio;

using Socket = asio::generic::stream_protocol::socket;
using Endpoint = Socket::endpoint_type;
using Timer = asio::steady_timer;
using Task = asio::awaitable<void>;
using ErrorCode = boost::system::error_code;

/// Makes an operation give its error as the first of its results. Not inline: GNU ld 2.40 turns a push of an inline
/// variable's address into a call.
constexpr auto with_error = asio::as_tuple(asio::use_awaitable);

/// Starts a task. An exception that escapes it comes out of `io_context::run`.
void spawn(asio::io_context& io, Task task);

/// Ends early if the timer is cancelled.
Task sleep_until(Timer& timer, support::Clock::time_point time);

/// Never empty, and IPv4 first. Throws if a host name is unknown.
std::vector<Endpoint> resolve(const Address& address);

/// Connects a closed socket. Throws with the address and the reason.
Task connect(Socket& socket, Address address, support::Duration timeout);
/// The same, by running a context that has no other work.
Socket connect(asio::io_context& io, const Address& address, support::Duration timeout = std::chrono::seconds(10));

/// Keeps a new socket from child processes, makes it non-blocking, and has TCP send at once.
void prepare(Socket& socket, const Endpoint& peer);

/// The process at the other end of a Unix socket. 0 for TCP, and for a process that we cannot see.
std::uint32_t peer_process(int descriptor);

/// Has the system give up on a TCP peer that has not answered for about `silence`.
void detect_vanished_peer(Socket& socket, support::Duration silence);

}  // namespace gatord::sockets
