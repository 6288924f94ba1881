#pragma once

#include <sys/un.h>

#include <cstddef>
#include <string>
#include <string_view>

namespace gatord::sockets {

/// `HOST:PORT`, `[IPV6]:PORT`, `@NAME` or `unix:PATH`.
class Address {
 public:
  enum class Kind : unsigned char { tcp, abstract, path };

  /// Throws with the forms that are allowed.
  explicit Address(std::string_view text);

  /// An abstract socket whose name ends with its text, as those of annotations do.
  static Address unpadded(std::string_view name);

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] const std::string& text() const { return text_; }
  /// The host, the abstract name or the path.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::string& port() const { return port_; }

  /// For a Unix socket. The NULs that pad an abstract name are part of the name.
  [[nodiscard]] sockaddr_un local() const;
  [[nodiscard]] std::size_t local_size() const {
    return is_padded_ ? sizeof(sockaddr_un) : offsetof(sockaddr_un, sun_path) + 1 + name_.size();
  }

 private:
  Kind kind_ = Kind::tcp;
  bool is_padded_ = true;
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
