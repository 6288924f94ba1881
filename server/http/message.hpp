#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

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
};

/// `{"error": message}`.
Response error_response(unsigned status, std::string_view message);

/// A response that may take a while. It is asked again until it gives one, so that a wait occupies no thread.
using Reply = std::function<std::optional<Response>()>;
using Handler = std::function<Reply(const Request&)>;

inline Reply at_once(Response response) {
  return [response = std::move(response)]() mutable { return std::optional(std::move(response)); };
}

}  // namespace gatord::http
