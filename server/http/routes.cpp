#include "server/http/routes.hpp"

#include <stdexcept>

#include <fmt/format.h>

#include "server/model/verdict_json.hpp"
#include "server/report/machine/json.hpp"
#include "server/report/machine/junit.hpp"

namespace gatord::http {
namespace {

/// The part of the path that the pattern's `*` stands for. Nothing if the path is another.
std::optional<std::string_view> match_path(std::string_view pattern, std::string_view path) {
  const std::size_t star = pattern.find('*');
  if (star == std::string_view::npos) return pattern == path ? std::optional(std::string_view()) : std::nullopt;
  if (!path.starts_with(pattern.substr(0, star))) return std::nullopt;
  const std::string_view name = path.substr(star, path.find('/', star) - star);
  return path.substr(star + name.size()) == pattern.substr(star + 1) ? std::optional(name) : std::nullopt;
}

/// For a `catch (...)`. It throws on what is no fault of the request.
Response response_to_exception() {
  try {
    throw;
  } catch (const Refusal& refusal) {
    return error_response(refusal.status, refusal.what());
  } catch (const net::UnknownSession& error) {
    return error_response(404, error.what());
  } catch (const std::invalid_argument& error) {
    return error_response(400, error.what());
  }
}

Reply serve_route(const Route& route, std::string_view name, Request request) {
  // Browsers and probes add parameters of their own, and these two routes neither act nor tell of any agent.
  if (route.path == "/" || route.path == "/healthz") request.query.clear();
  const bool is_post = request.method == "POST";
  Reply reply =
      route.serve({std::string(name), Query(request, route.parameters, is_post ? Chooses::no_agents : route.chooses),
                   Body(request, route.keys, is_post ? route.chooses : Chooses::no_agents), request.own_host});
  if (!reply.look) return reply;
  reply.look = [look = std::move(reply.look)]() -> std::optional<Response> {
    try {
      return look();
    } catch (...) {
      return response_to_exception();
    }
  };
  return reply;
}

Reply find_and_serve(const std::vector<Route>& routes, const Request& request) {
  std::string methods;
  for (const Route& route : routes) {
    const std::optional<std::string_view> name = match_path(route.path, request.path);
    if (!name) continue;
    if (route.method == request.method) return serve_route(route, *name, request);
    methods.append(methods.empty() ? "" : ", ").append(route.method);
  }
  if (methods.empty()) throw Refusal(404, "there is no " + protocol::excerpt(request.path));
  Response refusal = error_response(405, fmt::format("{} takes {}", request.path, methods));
  refusal.allow = methods;
  return at_once(std::move(refusal));
}

}  // namespace

Handler dispatch(std::vector<Route> routes) {
  return [routes = std::move(routes)](const Request& request) {
    try {
      return find_and_serve(routes, request);
    } catch (...) {
      return at_once(response_to_exception());
    }
  };
}

Response json_response(const std::function<void(support::JsonWriter&)>& write) {
  return {200, support::json_object(write)};
}

Response verdict_response(const mock::Snapshot& judged, const std::string& text) {
  return {judged.passed() ? 200U : 409U, support::json_object([&](support::JsonWriter& json) {
            model::write_verdict(json, judged.verdict);
            json.field(judged.passed() ? "message" : "error", text);
            json.field("junit", report::junit_xml(judged));
            json.field("failed_recordings", judged.failed_recordings);
            report::write_expectations(json, judged);
          })};
}

support::Terminal terminal_of(const Query& query) {
  return {.width = query.number("width").value_or(0), .colour = query.number("colour").value_or(0) != 0};
}

}  // namespace gatord::http
