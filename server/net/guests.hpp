#pragma once

#include <cstdint>

#include "support/files/file.hpp"

namespace gatord::net {

/// For a server that belongs to one program, and takes the fixed sockets only if they are free. Any process of the
/// machine can connect there, so it has to be asked whose a peer is. The server's thread calls it.
class Guests {
 public:
  struct Sockets {
    bool of_armnn = false;
    bool of_annotations = false;
  };

  explicit Guests(Sockets wanted) : wanted(wanted) {}
  Guests(const Guests&) = delete;
  Guests& operator=(const Guests&) = delete;
  virtual ~Guests() = default;

  [[nodiscard]] virtual bool is_invited(std::uint32_t process) = 0;
  /// Takes the socket of one that is not.
  virtual void turn_away(support::Descriptor socket) = 0;

  const Sockets wanted;
};

}  // namespace gatord::net
