#pragma once

#include <sys/un.h>

#include <string>
#include <string_view>

namespace gatord::sockets {

/// `HOST:PORT`, `[IPV6]:PORT`, `@NAME` or `unix:PATH`.
class Address {
 public:
  enum class Kind : unsigned char { tcp, abstract, path };

  /// Throws with the forms that are allowed.
  explicit Address(std::string_view text);

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] const std::string& text() const { return text_; }
  /// The host, the abstract name or the path.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::string& port() const { return port_; }

  /// For a Unix socket. Pass all of it: the NULs that pad an abstract name are part of the name.
  [[nodiscard]] sockaddr_un local() const;

 private:
  Kind kind_ = Kind::tcp;
  std::string text_;
  std::string name_;
  std::string port_;
};

// These three are in listener.cpp, with the rest that needs Asio.

/// Whether a host's address in digits, without brackets, is one of loopback.
bool is_loopback_ip(const std::string& digits);
/// Throws if the host name is unknown.
bool resolves_to_loopback(const Address& address);

/// Whether a socket's file is left over from a process that has gone.
bool is_abandoned(const Address& address);

}  // namespace gatord::sockets
