#include "server/http/api.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>

#include <fmt/format.h>

#include "server/http/arguments.hpp"
#include "server/report/machine/json.hpp"
#include "server/report/machine/junit.hpp"
#include "server/report/machine/metrics.hpp"
#include "server/report/page/html.hpp"
#include "server/report/text/text.hpp"
#include "support/error.hpp"
#include "support/files/streaming.hpp"
#include "support/text/text.hpp"
#include "support/text/units.hpp"

namespace gatord::http {
namespace {

using support::json_object;
using support::JsonWriter;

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

Response message(std::string_view text) {
  return {200, json_object([&](JsonWriter& json) { json.field("message", text); })};
}

support::Terminal terminal_of(const Request& request) {
  return {.width = query_number(request, "width").value_or(0),
          .colour = query_number(request, "colour").value_or(0) != 0};
}

/// A request that needs no body may still have none.
Request with_body(Request request) {
  if (support::trim(request.body).empty()) request.body = "{}";
  return request;
}

/// That of an agent that is still connected goes as far as it is written.
Response recording_of(const mock::Agent& agent) {
  if (agent.count_finding("recording-failed") > 0)
    return error_response(500, fmt::format("the recording of agent {} could not be written", agent.id));
  if (agent.recording.empty()) return error_response(404, "the server does not record (--record)");
  if (std::error_code ignored; !std::filesystem::exists(agent.recording, ignored))
    return error_response(404, fmt::format("the recording of agent {} {}", agent.id,
                                           agent.connected ? "is not written yet" : "was deleted"));
  if (agent.speaks == mock::Protocol::annotate)
    return {.content_type = "application/x-tar", .more = support::stream_tar(agent.recording)};
  return {.content_type = "application/octet-stream", .more = support::stream_file(agent.recording)};
}

Response check_result(const mock::Snapshot& judged, const support::Terminal& terminal) {
  return {judged.passed() ? 200U : 409U, json_object([&](JsonWriter& json) {
            json.field("passed", judged.passed());
            json.field(judged.passed() ? "message" : "error", report::checked_text(judged, terminal));
            json.field("junit", report::junit_xml(judged, {.needs_dropped_agents = true}));
            report::write_expectations(json, judged);
          })};
}

class Api {
 public:
  Api(mock::MockServer& server, Program program) : server_(&server), program_(std::move(program)) {}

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
        Entry{"POST", "/api/v1/mark", &Api::mark},
        Entry{"POST", "/api/v1/check", &Api::check},
        Entry{"POST", "/api/v1/reset", &Api::reset},
        Entry{"POST", "/api/v1/reload", &Api::reload},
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

  [[nodiscard]] Reply from_snapshot(const mock::Choice& choice, std::function<Response(mock::Snapshot)> answer) const {
    const auto look = [server = server_, choice, answer = std::move(answer)] {
      if (!choice.agent || choice.filters()) return answer(server->snapshot(choice));
      const auto agent = server->find_agent(*choice.agent);
      return agent ? answer({.agents = {agent}})
                   : error_response(404, fmt::format("there is no agent {}", *choice.agent));
    };
    return {.look = look, .pace = choice.agent ? Pace::quick : Pace::slow};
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
    return from_snapshot(choice_of(request), [](mock::Snapshot snapshot) {
      const auto parts = std::make_shared<report::ReportParts>(std::move(snapshot));
      return Response{.more = [parts](std::string& body) {
        return parts->write_next([&](std::string_view part) { body += part; });
      }};
    });
  }

  [[nodiscard]] Reply dump(const Request& request) const {
    const support::Terminal terminal = terminal_of(request);
    return from_snapshot(choice_of(request), [terminal, view = layer_view_of(request)](mock::Snapshot snapshot) {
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

  [[nodiscard]] Reply agents(const Request& request) const {
    return {.look = [server = server_, started = started_, choice = choice_of(request)] {
      return Response{200, json_object([&](JsonWriter& json) {
                        json.field("pid", ::getpid());
                        json.field("started_ms", started / std::chrono::milliseconds(1));
                        json.values("listen", server->addresses());
                        json.field("latest_agent", server->latest_agent());
                        report::write_agent_list(json, server->overview(choice));
                      })};
    }};
  }

  [[nodiscard]] Reply agent(const Request& request) const {
    constexpr std::string_view suffix = "/recording";
    std::string_view id = std::string_view(request.path).substr(agent_prefix.size());
    const bool wants_recording = id.ends_with(suffix);
    if (wants_recording) id.remove_suffix(suffix.size());
    return from_snapshot({number_in(id, "an agent's id")}, [wants_recording](const mock::Snapshot& snapshot) {
      const mock::Agent& agent = *snapshot.agents.front();
      if (wants_recording) return recording_of(agent);
      return Response{200, json_object([&](JsonWriter& json) { report::write_agent_details(json, agent); })};
    });
  }

  [[nodiscard]] Reply command(const Request& request) const {
    const Body body(request, {"command"}, true);
    return answer_when_done(server_->begin_wait_on(body.choice(), body.text("command")));
  }

  [[nodiscard]] Reply wait(const Request& request) const {
    const Body body(request, {"condition", "timeout"}, true);
    const support::Duration timeout = body.duration("timeout");
    return answer_when_done(server_->begin_wait_on(body.choice(), body.text("condition"), timeout));
  }

  [[nodiscard]] auto watching(std::function<support::Clock::time_point()> wake_time) const {
    return [server = server_, wake_time = std::move(wake_time)](std::weak_ptr<const support::Changes::Wake> wake) {
      server->on_next_change(std::move(wake));
      return wake_time();
    };
  }

  [[nodiscard]] Reply check(const Request& request) const {
    const Body body(request, {"commands", "name", "wait"}, true);
    const support::Terminal terminal = terminal_of(request);
    mock::MockServer::Check check =
        server_->begin_check(body.choice(), body.text("commands"), body.has("name") ? body.text("name") : "commands",
                             body.has("wait") ? body.duration("wait") : std::chrono::seconds(2));
    const auto look = [pending = std::move(check.look), terminal]() -> std::optional<Response> {
      const std::optional<mock::Snapshot> judged = pending();
      return judged ? std::optional(check_result(*judged, terminal)) : std::nullopt;
    };
    return {.look = look, .watch = watching(std::move(check.wake_time))};
  }

  [[nodiscard]] Reply mark(const Request& request) const {
    const Body no_keys(with_body(request), {}, false);
    return at_once({200, json_object([this](JsonWriter& json) { json.field("mark", server_->mark()); })});
  }

  [[nodiscard]] Reply reset(const Request& request) const {
    const Body no_keys(with_body(request), {}, false);
    return {.look = [server = server_] { return message("forgot " + support::counted(server->reset(), "agent")); }};
  }

  [[nodiscard]] Reply reload(const Request& request) const {
    const Body no_keys(with_body(request), {}, false);
    return {.look =
                [reload = program_.reload] {
                  try {
                    return message(reload());
                  } catch (const support::Error& error) {
                    return error_response(400, error.what());
                  }
                },
            .pace = Pace::slow};
  }

  [[nodiscard]] Reply answer_when_done(mock::MockServer::Wait wait) const {
    const auto look = [pending = std::move(wait.look)]() -> std::optional<Response> {
      const std::optional<mock::Outcome> outcome = pending();
      if (!outcome) return std::nullopt;
      return Response{outcome->passed ? 200U : 409U, json_object([&result = *outcome](JsonWriter& json) {
                        json.field("passed", result.passed);
                        json.field(result.passed ? "message" : "error", result.explanation);
                      })};
    };
    return {.look = look, .watch = watching(std::move(wait.wake_time))};
  }

  [[nodiscard]] Reply stop(const Request& request) const {
    const bool waits = request.body.find("wait") != std::string::npos;
    const support::Duration wait = waits ? Body(request, {"wait"}, false).duration("wait") : support::Duration();
    const auto look = [program = program_, wait]() -> std::optional<Response> {
      program.request_stop(wait);
      const std::optional<Program::Stop> stop = program.stopped();
      if (!stop) return std::nullopt;
      if (!stop->flushed)
        return error_response(500,
                              "the server has stopped, but a recording or a report could not be written; see its log");
      const bool ran_out = wait > support::Duration::zero() && stop->hung_up;
      return message(ran_out ? "the wait ran out, so the server hung up on the agents that were still connected"
                             : "stopped");
    };
    return {.look = look};
  }

  mock::MockServer* server_;
  Program program_;
  std::chrono::nanoseconds started_ = std::chrono::system_clock::now().time_since_epoch();
};

}  // namespace

Handler make_api(mock::MockServer& server, Program program) { return Api(server, std::move(program)); }

}  // namespace gatord::http
