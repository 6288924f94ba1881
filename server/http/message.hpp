#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "support/text/units.hpp"
#include "support/threads/changes.hpp"
#include "support/threads/workers.hpp"

namespace gatord::http {

struct Request {
  std::string method;
  std::string path;
  std::string query;  ///< What follows the `?`.
  std::string body;
  std::optional<std::string> host;
  std::optional<std::string> origin;
  std::string authorization;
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

/// A response, or the way to one. A wait occupies no thread, and no work holds up the thread that serves all clients.
struct Reply {
  std::optional<Response> ready;
  /// Runs on a worker, again and again until it gives a response.
  std::function<std::optional<Response>()> look;
  support::Workers::Pace pace = support::Workers::Pace::quick;
  /// Asked before each look: arranges to be woken when the next is worth while, and gives the time for it otherwise.
  /// Without this, the next look follows shortly.
  std::function<support::Clock::time_point(std::weak_ptr<const support::Changes::Wake>)> watch;
};
/// Must return at once.
using Handler = std::function<Reply(const Request&)>;

inline Reply at_once(Response response) { return {std::move(response)}; }

}  // namespace gatord::http
