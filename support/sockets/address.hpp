#pragma once

#include <sys/socket.h>

#include <string>
#include <vector>

namespace gatord::transport {

/// Where Arm NN looks for a server.
inline constexpr std::string_view armnn_address = "@gatord_namespace";

struct Endpoint {
  sockaddr_storage storage{};
  socklen_t size = 0;

  [[nodiscard]] const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&storage); }
  [[nodiscard]] sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }
  [[nodiscard]] bool is_loopback() const;
  /// `HOST:PORT`, for an internet endpoint.
  [[nodiscard]] std::string text() const;
};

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

  /// Never empty, and IPv4 first. Throws if a host name is unknown.
  [[nodiscard]] std::vector<Endpoint> resolve() const;

 private:
  Kind kind_ = Kind::tcp;
  std::string text_;
  std::string name_;
  std::string port_;
};

}  // namespace gatord::transport
