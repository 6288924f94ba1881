#pragma once

// Clients that wait must not keep others out. So a connection is never refused. Each state that it can stay in has a
// bound of its own instead:
//
//   the connection waits for    bound                  at the bound
//   its client                  Site::blocked          the one that has waited longest is closed
//   a worker, or the agents     Site::max_requests     the new request gets 503, if it needs that kind of work
//   the server's stop           Site::stops            the oldest request gets 503
//
// A reply that is ready at once, as that of /healthz is, meets none of them.

#include <cstddef>
#include <functional>
#include <map>
#include <memory>

#include <boost/asio/thread_pool.hpp>

#include "server/http/eviction_queue.hpp"
#include "server/http/message.hpp"
#include "support/sockets/socket.hpp"

namespace gatord::http {

/// What all listeners of a server share. Only the thread that serves the clients uses it.
struct Backend {
  /// The threads of each kind of work start when they are first needed.
  sockets::asio::thread_pool& workers_for(Work work);

  /// With separate threads, no number of waits or reports can delay an overview or a stop.
  std::map<Work, sockets::asio::thread_pool> workers;
  std::size_t unanswered_requests = 0;
  std::function<void()> on_all_answered = [] {};
};

/// What the connections of one listener share. Only the thread that serves the clients uses it.
struct Site {
  Site(Backend& backend, Handler handler);

  Backend& backend;
  Handler handler;
  std::size_t max_requests;              ///< For each kind of work.
  std::map<Work, std::size_t> requests;  ///< Those that have no response yet.
  std::size_t streams = 0;
  EvictionQueue blocked;  ///< The connections that can go on only when their client sends or reads.
  EvictionQueue stops;
};

/// Answers one client's requests, one after another, until the connection ends.
sockets::Task serve_connection(sockets::Socket socket, std::shared_ptr<Site> site);

}  // namespace gatord::http
