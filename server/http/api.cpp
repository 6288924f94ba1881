#include "server/http/api.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <fmt/format.h>

#include "server/report/machine/json.hpp"
#include "server/report/machine/metrics.hpp"
#include "server/report/page/html.hpp"
#include "server/report/text/text.hpp"
#include "support/error.hpp"
#include "support/text/text.hpp"
#include "support/text/units.hpp"

namespace gatord::http {
namespace {

using mock::AgentId;
using support::json_object;
using support::JsonWriter;

struct Refusal : support::Error {
  Refusal(unsigned code, const std::string& message) : Error(message), status(code) {}
  unsigned status;
};

std::uint64_t number_in(std::string_view text, std::string_view what) {
  if (const auto number = support::parse_integer<std::uint64_t>(text)) return *number;
  throw Refusal(400, fmt::format("{} must be a whole number, not {}", what, protocol::excerpt(text)));
}

std::optional<std::string_view> query_text(const Request& request, const std::string& name) {
  for (const std::string_view pair : support::split(request.query, '&')) {
    if (pair.starts_with(name + '=')) return pair.substr(name.size() + 1);
  }
  return std::nullopt;
}

std::optional<std::uint64_t> query_number(const Request& request, const std::string& name) {
  const std::optional<std::string_view> text = query_text(request, name);
  return text ? std::optional(number_in(*text, name)) : std::nullopt;
}

report::LayerView layer_view_of(const Request& request) {
  using View = report::LayerView;
  try {
    return {
        query_number(request, "top").value_or(0), query_number(request, "all").value_or(0) != 0,
        static_cast<View::Group>(support::choose(query_text(request, "by").value_or("layer"), View::group_names)),
        static_cast<View::Order>(support::choose(query_text(request, "order").value_or("time"), View::order_names))};
  } catch (const support::Error& error) {
    throw Refusal(400, error.what());
  }
}

/// A request's JSON object.
class Body {
 public:
  Body(const Request& request, const std::vector<std::string>& keys) {
    boost::system::error_code error;
    boost::json::value parsed = boost::json::parse(request.body, error);
    if (error || !parsed.is_object())
      throw Refusal(400, fmt::format("the body must be a JSON object with \"{}\"", keys.front()));
    fields_ = std::move(parsed.get_object());
    for (const auto& field : fields_) {
      const std::string key = field.key();
      if (std::ranges::find(keys, key) == keys.end())
        throw Refusal(400, "unknown key " + protocol::excerpt(key) + support::suggestion(key, keys));
    }
  }

  [[nodiscard]] std::string text(std::string_view key) const {
    const boost::json::value* value = fields_.if_contains(key);
    if (value == nullptr || !value->is_string()) throw Refusal(400, fmt::format("\"{}\" must be a string", key));
    return std::string(value->get_string());
  }

  [[nodiscard]] std::optional<AgentId> agent() const {
    const boost::json::value* value = fields_.if_contains("agent");
    if (value == nullptr || value->is_null()) return std::nullopt;
    return number_in(boost::json::serialize(*value), "\"agent\"");
  }

 private:
  boost::json::object fields_;
};

std::string process_metrics() {
  rusage usage{};
  ::getrusage(RUSAGE_SELF, &usage);
  const auto seconds = [](timeval time) {
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
  };
  double pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  std::error_code ignored;
  const auto descriptors = std::distance(std::filesystem::directory_iterator("/proc/self/fd", ignored), {});
  return report::metric_text("process_cpu_seconds_total", "counter", "Processor time of the server.",
                             seconds(usage.ru_utime) + seconds(usage.ru_stime)) +
         report::metric_text("process_resident_memory_bytes", "gauge", "Resident memory of the server.",
                             pages * ::getpagesize()) +
         report::metric_text("process_open_fds", "gauge", "Open file descriptors of the server.",
                             static_cast<double>(descriptors));
}

class Api {
 public:
  Api(mock::MockServer& server, StopRequest stop) : server_(&server), stop_(std::move(stop)) {}

  Reply operator()(const Request& request) const {
    try {
      return route(request);
    } catch (const Refusal& refusal) {
      return at_once(error_response(refusal.status, refusal.what()));
    } catch (const std::invalid_argument& error) {
      return at_once(error_response(400, error.what()));
    }
  }

 private:
  using Pace = support::Workers::Pace;
  using Route = Reply (Api::*)(const Request&) const;
  static constexpr std::string_view agent_prefix = "/api/v1/agents/";

  [[nodiscard]] Reply route(const Request& request) const {
    struct Entry {
      std::string_view method;
      std::string_view path;
      Route serve;
    };
    static constexpr std::array routes{
        Entry{"GET", "/", &Api::page},
        Entry{"GET", "/healthz", &Api::health},
        Entry{"GET", "/metrics", &Api::metrics},
        Entry{"GET", "/api/v1/report", &Api::json_report},
        Entry{"GET", "/api/v1/dump", &Api::dump},
        Entry{"GET", "/api/v1/agents", &Api::agents},
        Entry{"GET", agent_prefix, &Api::agent},
        Entry{"POST", "/api/v1/commands", &Api::command},
        Entry{"POST", "/api/v1/wait", &Api::wait},
        Entry{"POST", "/api/v1/stop", &Api::stop},
    };
    const std::string_view path =
        request.path.starts_with(agent_prefix) ? agent_prefix : std::string_view(request.path);
    const auto* entry = std::ranges::find(routes, path, &Entry::path);
    if (entry == routes.end()) throw Refusal(404, "there is no " + protocol::excerpt(path));
    if (request.method == entry->method) return (this->*entry->serve)(request);
    Response refusal = error_response(405, fmt::format("{} takes {}", path, entry->method));
    refusal.allow = entry->method;
    return at_once(std::move(refusal));
  }

  /// Answers from a snapshot, which has only that agent if there is an id.
  [[nodiscard]] Reply from_snapshot(std::optional<AgentId> id, std::function<Response(mock::Snapshot)> answer) const {
    const auto look = [server = server_, id, answer = std::move(answer)] {
      if (!id) return answer(server->snapshot());
      const auto agent = server->find_agent(*id);
      return agent ? answer({.agents = {agent}}) : error_response(404, fmt::format("there is no agent {}", *id));
    };
    return {.look = look, .pace = id ? Pace::quick : Pace::slow};
  }

  [[nodiscard]] Reply page(const Request& /*request*/) const {
    return at_once({200, report::live_page(), "text/html; charset=utf-8"});
  }

  [[nodiscard]] Reply health(const Request& /*request*/) const {
    return at_once({200, json_object([](JsonWriter& json) { json.field("status", "ok"); })});
  }

  [[nodiscard]] Reply metrics(const Request& /*request*/) const {
    return from_snapshot({}, [](const mock::Snapshot& snapshot) {
      return Response{200, report::metrics_text(snapshot) + process_metrics(),
                      "text/plain; version=0.0.4; charset=utf-8"};
    });
  }

  [[nodiscard]] Reply json_report(const Request& request) const {
    return from_snapshot(query_number(request, "agent"), [](mock::Snapshot snapshot) {
      const auto parts = std::make_shared<report::ReportParts>(std::move(snapshot));
      return Response{.more = [parts](std::string& body) {
        return parts->write_next([&](std::string_view part) { body += part; });
      }};
    });
  }

  [[nodiscard]] Reply dump(const Request& request) const {
    const support::Terminal terminal{.width = query_number(request, "width").value_or(0),
                                     .colour = query_number(request, "colour").value_or(0) != 0};
    return from_snapshot(
        query_number(request, "agent"), [terminal, view = layer_view_of(request)](mock::Snapshot snapshot) {
          Response response{200, "No agent has connected.\n", "text/plain; charset=utf-8"};
          if (snapshot.agents.empty()) return response;
          response.body.clear();
          response.more = [=, agents = std::move(snapshot.agents), next = std::size_t{0}](std::string& body) mutable {
            body.append(next == 0 ? "" : "\n")
                .append(report::agent_text(*std::exchange(agents[next], {}), terminal, {}, view));
            return ++next < agents.size();
          };
          return response;
        });
  }

  [[nodiscard]] Reply agents(const Request& /*request*/) const {
    return {.look = [server = server_] {
      return Response{200, json_object([&](JsonWriter& json) {
                        json.field("pid", ::getpid());
                        json.values("listen", server->addresses());
                        report::write_agent_list(json, server->overview());
                      })};
    }};
  }

  [[nodiscard]] Reply agent(const Request& request) const {
    return from_snapshot(
        number_in(request.path.substr(agent_prefix.size()), "an agent's id"), [](const mock::Snapshot& snapshot) {
          return Response{
              200, json_object([&](JsonWriter& json) { report::write_agent_details(json, *snapshot.agents.front()); })};
        });
  }

  [[nodiscard]] Reply command(const Request& request) const {
    const Body body(request, {"command", "agent"});
    return carry_out(body.text("command"), body.agent());
  }

  [[nodiscard]] Reply wait(const Request& request) const {
    const Body body(request, {"condition", "timeout", "agent"});
    const auto timeout = support::parse_duration(body.text("timeout"), std::nullopt);
    if (!timeout) throw Refusal(400, R"("timeout" must be a duration with its unit, such as "5s")");
    return carry_out(fmt::format("AWAIT {} WITHIN {}ns", body.text("condition"), timeout->count()), body.agent());
  }

  [[nodiscard]] Reply carry_out(const std::string& line, std::optional<AgentId> id) const {
    mock::MockServer::Wait wait = server_->begin_wait(line, id);
    const auto watch = [server = server_, wake_time = std::move(wait.wake_time)](auto wake) {
      server->on_next_change(std::move(wake));
      return wake_time();
    };
    const auto look = [pending = std::move(wait.look)]() -> std::optional<Response> {
      const std::optional<mock::Outcome> outcome = pending();
      if (!outcome) return std::nullopt;
      return Response{outcome->passed ? 200U : 409U, json_object([&result = *outcome](JsonWriter& json) {
                        json.field("passed", result.passed);
                        json.field(result.passed ? "message" : "error", result.explanation);
                      })};
    };
    return {.look = look, .watch = watch};
  }

  [[nodiscard]] Reply stop(const Request& /*request*/) const {
    const auto look = [stop = stop_]() -> std::optional<Response> {
      const std::optional<bool> flushed = stop();
      if (!flushed) return std::nullopt;
      if (!*flushed)
        return error_response(500,
                              "the server has stopped, but a recording or a report could not be written; see its log");
      return Response{200, json_object([](JsonWriter& json) { json.field("message", "stopped"); })};
    };
    return {.look = look};
  }

  mock::MockServer* server_;
  StopRequest stop_;
};

}  // namespace

Handler make_api(mock::MockServer& server, StopRequest stop) { return Api(server, std::move(stop)); }

}  // namespace gatord::http
