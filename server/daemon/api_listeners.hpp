#pragma once

#include <string>
#include <vector>

#include "server/http/message.hpp"
#include "server/http/server.hpp"
#include "support/threads/mutex.hpp"

namespace gatord::daemon {

/// The control socket and the HTTP port of a server, from its start until a successor has them.
class ApiListeners {
 public:
  ApiListeners() = default;
  ApiListeners(const ApiListeners&) = delete;
  ApiListeners& operator=(const ApiListeners&) = delete;
  ~ApiListeners() { close(); }

  // These two are for before any other call.
  /// `predecessors` are the sockets of servers that are stopping. The one that has the port is asked for it.
  void open_port(const std::string& address, http::Handler handler, const std::vector<std::string>& predecessors);
  /// It takes the place of a server that is stopping.
  void open_socket(const std::string& path, http::Handler handler);

  /// These two are empty if there is none.
  [[nodiscard]] const std::string& port() const { return port_; }
  [[nodiscard]] const std::string& socket() const { return socket_; }

  // Any thread may call these.
  /// See http::Fallback. For HTTP, it opens a second port when it is first asked.
  std::string fallback(const std::string& own_host);
  /// From now on a successor can take the port and the socket. They go on answering until one does.
  void make_way();
  /// For a successor that asks for the port of that number. Gives whether it is now free.
  bool give_up_port(const std::string& number);
  void close();

 private:
  std::string port_;
  std::string socket_;
  http::Handler handler_of_port_;
  support::Mutex mutex_;
  std::string second_port_ GATORD_GUARDED_BY(mutex_);
  bool has_second_name_ GATORD_GUARDED_BY(mutex_) = false;
  http::Server server_;  ///< Its workers use the rest.
};

}  // namespace gatord::daemon
