#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "support/text/units.hpp"
#include "support/threads/changes.hpp"

namespace gatord::http {

struct Request {
  std::string method;
  std::string path;
  std::string query;  ///< What follows the `?`.
  std::string body;
  std::optional<std::string> host;
  std::optional<std::string> origin;
  std::string authorization;
  /// Whether the client is a process of the server's user, or of root. Only to be called from the handler itself.
  std::function<bool()> is_from_own_user = [] { return false; };
  /// The server's IP address as the client reached it, in brackets for IPv6. Empty on the control socket.
  std::string own_host{};
};

struct Response {
  unsigned status = 200;
  std::string body;
  std::string content_type = "application/json";
  std::string allow;  ///< For status 405.
  /// For a body that is streamed: appends the next part to it, and says whether there are more.
  std::function<bool(std::string&)> more;
};

/// `{"error": message}`.
Response error_response(unsigned status, std::string_view message);

/// The kinds of work that a request can need. Each has a limit of its own, so that none can crowd out another.
enum class Work : std::uint8_t {
  quick,  ///< An overview, or one agent.
  slow,   ///< The figures of all agents, or a file.
  wait,   ///< It lasts until the agents have done something.
  stop,   ///< It lasts until the server has stopped.
};

/// A response, or the way to one. A wait occupies no thread, and no work holds up the thread that serves all clients.
struct Reply {
  std::optional<Response> ready;
  /// Runs on a worker. If it gives no response, it runs again when `watch` says so.
  std::function<std::optional<Response>()> look;
  Work work = Work::quick;
  /// Called before each look. It arranges for the function to be called when the answer may have changed, and gives the
  /// latest time for the next look.
  std::function<support::Clock::time_point(std::weak_ptr<const support::Changes::Wake>)> watch;
};
/// Must return at once.
using Handler = std::function<Reply(const Request&)>;

inline Reply at_once(Response response) { return {std::move(response)}; }

}  // namespace gatord::http
