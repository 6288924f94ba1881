#include "server/http/api.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>

#include <fmt/format.h>

#include "server/http/arguments.hpp"
#include "server/net/waits.hpp"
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
  double all_pages = 0;
  double resident_pages = 0;
  std::ifstream("/proc/self/statm") >> all_pages >> resident_pages;
  std::error_code ignored;
  const auto descriptors = std::distance(std::filesystem::directory_iterator("/proc/self/fd", ignored), {});
  return report::metric_text("process_cpu_seconds_total", "counter", "Processor time of the server.",
                             seconds(usage.ru_utime) + seconds(usage.ru_stime)) +
         report::metric_text("process_resident_memory_bytes", "gauge", "Resident memory of the server.",
                             resident_pages * ::getpagesize()) +
         report::metric_text("process_open_fds", "gauge", "Open file descriptors of the server.",
                             static_cast<double>(descriptors));
}

Response message(std::string_view text) {
  return {200, json_object([&](JsonWriter& json) { json.field("message", text); })};
}

/// What a request asks for, once all that its route has no use for is refused.
struct Arguments {
  std::string_view path;
  Query query;
  Body body;
};

support::Terminal terminal_of(const Query& query) {
  return {.width = query.number("width").value_or(0), .colour = query.number("colour").value_or(0) != 0};
}

Response no_such_agent(mock::AgentId id) { return error_response(404, fmt::format("there is no agent {}", id)); }

Response outcome_result(const mock::Outcome& outcome) {
  return {outcome.passed ? 200U : 409U, json_object([&](JsonWriter& json) {
            json.field("passed", outcome.passed);
            json.field(outcome.passed ? "message" : "error", outcome.explanation);
          })};
}

/// The recording of an agent that is still connected goes as far as it is written.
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
            report::write_verdict(json, judged.verdict);
            json.field(judged.passed() ? "message" : "error", report::checked_text(judged, terminal));
            json.field("junit", report::junit_xml(judged));
            report::write_expectations(json, judged);
          })};
}

Response stop_result(const Program::Stop& stop, std::optional<support::Duration> wait) {
  if (!stop.flushed)
    return error_response(500, "the server has stopped, but a recording or a report could not be written; see its log");
  if (stop.agents_cut_off == 0) return message("stopped");
  const std::uint64_t waited_for = wait ? stop.agents_cut_off : stop.armnn_cut_off;
  if (waited_for == 0 || wait == support::Duration::zero())
    return message("stopped, and hung up on " + support::counted(stop.agents_cut_off, "agent"));
  return error_response(
      409, "the wait ran out, so the server hung up on " + support::counted(waited_for, "agent") + " still connected");
}

class Api {
 public:
  Api(net::Server& server, Program program) : server_(&server), program_(std::move(program)) {}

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
  static constexpr std::string_view agent_prefix = "/api/v1/agents/";

  struct Route {
    std::string_view method;
    std::string_view path;
    Reply (Api::*serve)(const Arguments&) const;
    Chooses chooses = Chooses::no_agents;  ///< In the query of a GET, and in the body of a POST.
    std::vector<std::string> parameters{};
    std::vector<std::string> keys{};
  };

  [[nodiscard]] Reply route(Request request) const {
    static const std::vector<Route> routes{
        {"GET", "/", &Api::page},
        {"GET", "/healthz", &Api::health},
        {"GET", "/metrics", &Api::metrics},
        {"GET", "/api/v1/report", &Api::json_report, Chooses::agents},
        {"GET", "/api/v1/dump", &Api::dump, Chooses::agents, {"width", "colour", "top", "all", "by", "order"}},
        {"GET", "/api/v1/agents", &Api::agents, Chooses::agents},
        {"GET", agent_prefix, &Api::agent},
        {"GET", "/api/v1/destination", &Api::destination, Chooses::no_agents, {"program"}},
        {"POST",
         "/api/v1/program",
         &Api::program_ended,
         Chooses::no_agents,
         {},
         {"memory_bytes", "memory_bytes_at_least"}},
        {"POST", "/api/v1/turnover", &Api::turnover, Chooses::agents, {}, {"known", "timeout"}},
        {"POST", "/api/v1/commands", &Api::command, Chooses::agents, {}, {"command"}},
        {"POST", "/api/v1/wait", &Api::wait, Chooses::agents, {}, {"condition", "timeout"}},
        {"POST", "/api/v1/mark", &Api::mark},
        {"POST",
         "/api/v1/check",
         &Api::check,
         Chooses::agents,
         {"width", "colour"},
         {"commands", "name", "wait", "allow"}},
        {"POST", "/api/v1/reset", &Api::reset},
        {"POST", "/api/v1/reload", &Api::reload},
        {"POST", "/api/v1/stop", &Api::stop, Chooses::no_agents, {}, {"wait"}},
    };
    const std::string_view path =
        request.path.starts_with(agent_prefix) ? agent_prefix : std::string_view(request.path);
    const auto route = std::ranges::find(routes, path, &Route::path);
    if (route == routes.end()) throw Refusal(404, "there is no " + protocol::excerpt(path));
    if (request.method != route->method) {
      Response refusal = error_response(405, fmt::format("{} takes {}", path, route->method));
      refusal.allow = route->method;
      return at_once(std::move(refusal));
    }
    // Browsers and probes add parameters of their own, and these two routes neither act nor tell of any agent.
    if (path == "/" || path == "/healthz") request.query.clear();
    const bool is_post = request.method == "POST";
    return (this->*route->serve)({request.path,
                                  Query(request, route->parameters, is_post ? Chooses::no_agents : route->chooses),
                                  Body(request, route->keys, is_post ? route->chooses : Chooses::no_agents)});
  }

  [[nodiscard]] Reply from_snapshot(const mock::Choice& choice, std::function<Response(mock::Snapshot)> answer) const {
    const auto look = [server = server_, choice, answer = std::move(answer)] {
      mock::Snapshot snapshot = server->snapshot(choice);
      const bool is_unknown = snapshot.agents.size() + snapshot.agents_dropped + snapshot.agents_lost == 0;
      if (choice.agent && !choice.filters() && is_unknown) return no_such_agent(*choice.agent);
      return answer(std::move(snapshot));
    };
    return {.look = look, .work = choice.agent ? Work::quick : Work::slow};
  }

  template <class Result, class Answer>
  [[nodiscard]] Reply when_done(const mock::Watch<Result>& watched, Answer answer) const {
    const auto look = [look = watched.look, answer]() -> std::optional<Response> {
      const std::optional<Result> result = look();
      return result ? std::optional(answer(*result)) : std::nullopt;
    };
    const auto watch = [server = server_,
                        wake_time = watched.wake_time](std::weak_ptr<const support::Changes::Wake> wake) {
      server->on_next_change(std::move(wake));
      return wake_time();
    };
    return {.look = look, .work = Work::wait, .watch = watch};
  }

  [[nodiscard]] Reply page(const Arguments& /*given*/) const {
    return at_once({200, report::live_page(), "text/html; charset=utf-8"});
  }

  [[nodiscard]] Reply health(const Arguments& /*given*/) const {
    return at_once({200, json_object([](JsonWriter& json) { json.field("status", "ok"); })});
  }

  [[nodiscard]] Reply metrics(const Arguments& /*given*/) const {
    return from_snapshot({}, [](const mock::Snapshot& snapshot) {
      return Response{200, report::metrics_text(snapshot) + process_metrics(),
                      "text/plain; version=0.0.4; charset=utf-8"};
    });
  }

  [[nodiscard]] Reply json_report(const Arguments& given) const {
    return from_snapshot(given.query.choice(), [](mock::Snapshot snapshot) {
      const auto parts = std::make_shared<report::ReportParts>(std::move(snapshot));
      return Response{.more = [parts](std::string& body) {
        return parts->write_next([&](std::string_view part) { body += part; });
      }};
    });
  }

  [[nodiscard]] Reply dump(const Arguments& given) const {
    const support::Terminal terminal = terminal_of(given.query);
    return from_snapshot(given.query.choice(), [terminal, view = given.query.layer_view()](mock::Snapshot snapshot) {
      Response response{200, "No agent has connected.\n", "text/plain; charset=utf-8"};
      if (snapshot.agents.empty()) return response;
      response.body.clear();
      response.more = [=, agents = std::move(snapshot.agents), next = std::size_t{0}](std::string& body) mutable {
        if (next > 0) body += '\n';
        body += report::agent_text(*agents[next], terminal, {}, view);
        agents[next].reset();
        ++next;
        return next < agents.size();
      };
      return response;
    });
  }

  [[nodiscard]] Reply agents(const Arguments& given) const {
    return {.look = [server = server_, started = started_, choice = given.query.choice()] {
      const mock::Snapshot overview = server->snapshot(choice, net::Server::Detail::overview);
      return Response{200, json_object([&](JsonWriter& json) {
                        json.field("pid", ::getpid());
                        json.field("started_ms", started / std::chrono::milliseconds(1));
                        json.values("listen", server->addresses());
                        json.field("latest_agent", server->ledger().latest());
                        report::write_agent_list(json, overview);
                      })};
    }};
  }

  [[nodiscard]] Reply agent(const Arguments& given) const {
    constexpr std::string_view suffix = "/recording";
    std::string_view text = given.path.substr(agent_prefix.size());
    const bool wants_recording = text.ends_with(suffix);
    if (wants_recording) text.remove_suffix(suffix.size());
    const mock::AgentId id = number_in(text, "an agent's id");
    return from_snapshot({id}, [id, wants_recording](const mock::Snapshot& snapshot) {
      if (snapshot.agents.empty())
        return error_response(
            404, fmt::format("agent {} {}", id,
                             snapshot.agents_lost > 0 ? "was lost in its handshake"
                                                      : "is no longer kept (--keep-agents, --keep-memory)"));
      const mock::Agent& agent = *snapshot.agents.front();
      if (wants_recording) return recording_of(agent);
      return Response{200, json_object([&](JsonWriter& json) { report::write_agent_details(json, agent); })};
    });
  }

  [[nodiscard]] Reply destination(const Arguments& given) const {
    const preloading::Destination way = server_->destination(given.query.text("program").value_or(""));
    return at_once({200, json_object([&](JsonWriter& json) {
                      json.field("address", way.address);
                      json.field("socket", way.socket);
                      json.field("selections", way.selections);
                      json.field("has_faults", way.has_faults);
                      json.field("stalls", way.stalls);
                    })});
  }

  [[nodiscard]] Reply program_ended(const Arguments& given) const {
    const bool is_lower_bound = given.body.has("memory_bytes_at_least");
    const std::uint64_t bytes = given.body.number(is_lower_bound ? "memory_bytes_at_least" : "memory_bytes");
    server_->note_program_memory({bytes, is_lower_bound});
    return at_once(message("noted"));
  }

  /// Gives how many times a chosen agent has come or gone, once that differs from `known`, or at the timeout.
  [[nodiscard]] Reply turnover(const Arguments& given) const {
    const auto look = [server = server_, choice = given.body.choice(),
                       known = given.body.number("known")](bool is_last) -> std::optional<std::uint64_t> {
      const ledger::Ledger::Census census = server->ledger().count(choice);
      const std::uint64_t turnover = census.connected + 2 * census.left;
      if (turnover == known && !is_last) return std::nullopt;
      return turnover;
    };
    const auto answer = [](std::uint64_t turnover) {
      return Response{200, json_object([&](JsonWriter& json) { json.field("turnover", turnover); })};
    };
    const auto deadline = support::deadline_after(given.body.duration("timeout"));
    return when_done(net::watch<std::uint64_t>(*server_, look, {deadline}), answer);
  }

  [[nodiscard]] Reply command(const Arguments& given) const {
    return when_done(net::watch_line(*server_, given.body.choice(), given.body.text("command")), outcome_result);
  }

  [[nodiscard]] Reply wait(const Arguments& given) const {
    const Body& body = given.body;
    const support::Duration timeout = body.duration("timeout");
    return when_done(net::watch_condition(*server_, body.choice(), body.text("condition"), timeout), outcome_result);
  }

  [[nodiscard]] Reply check(const Arguments& given) const {
    const Body& body = given.body;
    net::CheckFile file{.text = body.text("commands"), .allow = body.texts("allow")};
    if (body.has("name")) file.name = body.text("name");
    const support::Duration wait = body.has("wait") ? body.duration("wait") : std::chrono::seconds(2);
    const auto answer = [terminal = terminal_of(given.query)](const mock::Snapshot& judged) {
      return check_result(judged, terminal);
    };
    return when_done(net::watch_check(*server_, body.choice(), file, wait), answer);
  }

  [[nodiscard]] Reply mark(const Arguments& /*given*/) const {
    return {.look = [server = server_] {
      return Response{200, json_object([&](JsonWriter& json) { json.field("mark", server->mark()); })};
    }};
  }

  [[nodiscard]] Reply reset(const Arguments& /*given*/) const {
    return {.look = [server = server_] { return message("forgot " + support::counted(server->reset(), "agent")); }};
  }

  [[nodiscard]] Reply reload(const Arguments& /*given*/) const {
    const auto look = [reload = program_.reload] {
      try {
        return message(reload());
      } catch (const support::Error& error) {
        return error_response(400, error.what());
      }
    };
    return {.look = look, .work = Work::slow};
  }

  [[nodiscard]] Reply stop(const Arguments& given) const {
    const auto wait = given.body.has("wait") ? std::optional(given.body.duration("wait")) : std::nullopt;
    const auto look = [program = program_, wait]() -> std::optional<Response> {
      program.request_stop(wait);
      const std::optional<Program::Stop> stop = program.stopped();
      if (!stop) return std::nullopt;
      return stop_result(*stop, wait);
    };
    const auto watch = [on_stopped = program_.on_stopped](std::weak_ptr<const support::Changes::Wake> wake) {
      on_stopped(std::move(wake));
      return support::Clock::time_point::max();
    };
    return {.look = look, .work = Work::stop, .watch = watch};
  }

  net::Server* server_;
  Program program_;
  std::chrono::nanoseconds started_ = std::chrono::system_clock::now().time_since_epoch();
};

}  // namespace

Handler make_api(net::Server& server, Program program) { return Api(server, std::move(program)); }

}  // namespace gatord::http
