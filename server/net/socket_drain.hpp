#pragma once

#include <memory>

#include "support/files/file.hpp"

namespace gatord::net {

/// Keeps connections open, and throws away what they send, on a thread of its own.
class SocketDrain {
 public:
  SocketDrain();
  SocketDrain(const SocketDrain&) = delete;
  SocketDrain& operator=(const SocketDrain&) = delete;
  /// Leaves each connection that is still open to a `cat` of its own.
  ~SocketDrain();

  /// While it has 256 connections, it closes further ones.
  void add(support::Descriptor socket);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace gatord::net
