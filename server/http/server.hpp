#pragma once

#include <memory>
#include <string>

#include "server/http/message.hpp"
#include "support/sockets/address.hpp"

namespace gatord::http {

/// Serves HTTP on a thread of its own, so that no client can hold up ingestion. Its threads start with the first
/// `listen`.
class Server {
 public:
  Server();
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  /// Gives the responses that are under way a moment to finish.
  ~Server();

  /// Gives the address with the port that the system picked. A socket's file is for this user only.
  std::string listen(const sockets::Address& address, Handler handler);
  /// Frees an address that `listen` gave. Its connections go on.
  void close(const std::string& address);
  void stop_listening();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace gatord::http
