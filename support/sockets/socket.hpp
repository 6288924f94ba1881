#pragma once

// Sockets are made with plain system calls and then handed to Asio, whose endpoints refuse Arm NN's padded name.

#include "support/files/file.hpp"
#include "support/sockets/address.hpp"
#include "support/text/units.hpp"

namespace gatord::transport {

/// A non-blocking listening socket. It removes its file, if it has one.
class Listener {
 public:
  /// Throws with the address and what to do about it. A socket file that nobody listens on is replaced.
  /// With `owner_only`, only this user can open the socket's file.
  explicit Listener(const Address& address, bool owner_only = false);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  /// With the port that the system picked.
  [[nodiscard]] const std::string& address() const { return address_; }

  /// A second descriptor for the socket, which the caller owns, to wait on.
  [[nodiscard]] int duplicate() const;

  struct Accepted {
    support::Descriptor socket;  ///< Non-blocking. Empty if nobody waits, or on an error.
    std::string peer;
    int error = 0;  ///< Set when trying again at once would fail again, as when no descriptors are left.
  };
  [[nodiscard]] Accepted accept() const;

 private:
  support::Descriptor socket_;
  std::string address_;
  std::string path_;
};

/// A connected, non-blocking socket. Throws with the address and the reason.
support::Descriptor connect(const Address& address, support::Duration timeout = std::chrono::seconds(10));

/// Whether a socket's file is left over from a process that has gone.
bool is_abandoned(const Address& address);

/// Has the system give up on a TCP peer that has not answered for about `silence`.
void detect_vanished_peer(int socket, support::Duration silence);

}  // namespace gatord::transport
