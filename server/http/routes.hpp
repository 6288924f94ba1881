#pragma once

// What all routes of the API share.

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "server/http/arguments.hpp"
#include "server/http/message.hpp"
#include "server/net/server.hpp"
#include "support/terminal/terminal.hpp"

namespace gatord::http {

/// What a request asks for, once all that its route has no use for is refused.
struct Arguments {
  std::string name;  ///< What stands in the path for the route's `*`.
  Query query;
  Body body;
  std::string own_host;
};

struct Route {
  std::string_view method;
  std::string_view path;
  std::function<Reply(const Arguments&)> serve;
  Chooses chooses = Chooses::no_agents;  ///< In the query of a GET, and in the body of a POST.
  std::vector<std::string> parameters{};
  std::vector<std::string> keys{};
};

/// A Refusal, a wrong argument or an unknown session becomes a response, whether a route or its `look` throws it.
Handler dispatch(std::vector<Route> routes);

Response json_response(const std::function<void(support::JsonWriter&)>& write);
/// 200 for a pass, and else 409. It has the verdict, its text, its JUnit XML and its expectations.
Response verdict_response(const mock::Snapshot& judged, const std::string& text);
support::Terminal terminal_of(const Query& query);

template <class Result, class Answer>
Reply when_done(net::Server& server, const mock::Watch<Result>& watched, const Answer& answer) {
  const auto look = [look = watched.look, answer]() -> std::optional<Response> {
    const std::optional<Result> result = look();
    return result ? std::optional(answer(*result)) : std::nullopt;
  };
  const auto watch = [&server, wake_time = watched.wake_time](std::weak_ptr<const support::Changes::Wake> wake) {
    server.on_next_change(std::move(wake));
    return wake_time();
  };
  return {.look = look, .work = Work::wait, .watch = watch};
}

}  // namespace gatord::http
