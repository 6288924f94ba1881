#include "server/http/api.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include <fmt/format.h>

#include "server/net/waits.hpp"
#include "server/recording/stored.hpp"
#include "server/report/machine/json.hpp"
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
  return json_response([&](JsonWriter& json) { json.field("message", text); });
}

Response no_such_agent(mock::AgentId id) { return error_response(404, fmt::format("there is no agent {}", id)); }

Response outcome_result(const mock::Outcome& outcome) {
  return {outcome.passed ? 200U : 409U, json_object([&](JsonWriter& json) {
            json.field("passed", outcome.passed);
            json.field(outcome.passed ? "message" : "error", outcome.explanation);
          })};
}

Response details_of(const mock::Agent& agent) {
  return json_response([&](JsonWriter& json) { report::write_agent_details(json, agent); });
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

Response record_of(const mock::Agent& agent) {
  const std::string path = recording::record_path(agent.recording);
  if (std::error_code ignored; agent.recording.empty() || !std::filesystem::exists(path, ignored))
    return error_response(404, fmt::format("there is no record of agent {}", agent.id));
  return {.more = support::stream_file(path)};
}

Response stop_result(const Program::Stop& stop, std::optional<support::Duration> wait) {
  if (!stop.flushed)
    return error_response(500, "the server has stopped, but a recording or a report could not be written; see its log");
  if (stop.failure) return error_response(409, "the server has stopped, and its verdict failed: " + *stop.failure);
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

  [[nodiscard]] std::vector<Route> routes() const {
    const auto by = [this](auto serve) { return std::bind_front(serve, *this); };
    const auto of_agent = [this](Response (*answer)(const mock::Agent&)) {
      return [api = *this, answer](const Arguments& given) { return api.agent(given, answer); };
    };
    const std::vector<std::string> of_check{"commands", "name", "wait", "allow"};
    return {
        {"GET", "/", by(&Api::page)},
        {"GET", "/healthz", by(&Api::health)},
        {"GET", "/metrics", by(&Api::metrics)},
        {"GET", "/api/v1/report", by(&Api::json_report), Chooses::agents},
        {"GET", "/api/v1/dump", by(&Api::dump), Chooses::agents, {"width", "colour", "top", "all", "by", "order"}},
        {"GET", "/api/v1/agents", by(&Api::agents), Chooses::agents},
        {"GET", "/api/v1/agents/*", of_agent(details_of), Chooses::no_agents, {"session"}},
        {"GET", "/api/v1/agents/*/recording", of_agent(recording_of), Chooses::no_agents, {"session"}},
        {"GET", "/api/v1/agents/*/record", of_agent(record_of), Chooses::no_agents, {"session"}},
        {"POST", "/api/v1/commands", by(&Api::command), Chooses::agents, {}, {"command"}},
        {"POST", "/api/v1/wait", by(&Api::wait), Chooses::agents, {}, {"condition", "timeout"}},
        {"POST", "/api/v1/mark", by(&Api::mark)},
        {"POST", "/api/v1/check", by(&Api::check), Chooses::agents, {"width", "colour"}, of_check},
        {"POST", "/api/v1/reset", by(&Api::reset)},
        {"POST", "/api/v1/reload", by(&Api::reload)},
        {"POST", "/api/v1/stop", by(&Api::stop), Chooses::no_agents, {}, {"wait"}},
        {"POST", "/api/v1/make-way", by(&Api::make_way), Chooses::no_agents, {}, {"port"}},
    };
  }

 private:
  [[nodiscard]] Reply from_snapshot(const mock::Choice& choice, std::function<Response(mock::Snapshot)> answer) const {
    const auto look = [server = server_, choice, answer = std::move(answer)] {
      mock::Snapshot snapshot = server->snapshot(choice);
      const bool is_unknown = snapshot.agents.size() + snapshot.agents_dropped + snapshot.agents_lost == 0;
      if (choice.agent && !choice.filters() && is_unknown) return no_such_agent(*choice.agent);
      return answer(std::move(snapshot));
    };
    return {.look = look, .work = choice.agent ? Work::quick : Work::slow};
  }

  [[nodiscard]] Reply page(const Arguments& /*given*/) const {
    return at_once({200, report::live_page(), "text/html; charset=utf-8"});
  }

  [[nodiscard]] Reply health(const Arguments& /*given*/) const {
    return at_once(json_response([](JsonWriter& json) { json.field("status", "ok"); }));
  }

  [[nodiscard]] Reply metrics(const Arguments& /*given*/) const {
    return from_snapshot({}, [](const mock::Snapshot& snapshot) {
      return Response{200, report::metrics_text(snapshot) + process_metrics(),
                      "text/plain; version=0.0.4; charset=utf-8"};
    });
  }

  [[nodiscard]] Reply json_report(const Arguments& given) const {
    const mock::Choice choice = given.query.choice();
    return from_snapshot(choice, [choice, session = server_->session(choice)](mock::Snapshot snapshot) {
      const bool is_of_session = choice.session && !choice.agent && !choice.filters();
      model::Remarks remarks = is_of_session ? session->remarks(snapshot) : model::Remarks();
      const auto parts = std::make_shared<report::ReportParts>(std::move(snapshot), std::move(remarks));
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
      return json_response([&](JsonWriter& json) {
        json.field("pid", ::getpid());
        json.field("started_ms", started / std::chrono::milliseconds(1));
        json.values("listen", server->addresses());
        json.field("latest_agent", server->ledger().latest());
        write_sessions(json, *server);
        write_failed_sessions(json, *server);
        report::write_agent_list(json, overview);
      });
    }};
  }

  [[nodiscard]] Reply agent(const Arguments& given, Response (*answer)(const mock::Agent&)) const {
    const mock::AgentId id = number_in(given.name, "an agent's id");
    return from_snapshot(
        {.agent = id, .session = given.query.text("session")}, [id, answer](const mock::Snapshot& snapshot) {
          if (snapshot.agents.empty())
            return error_response(
                404, fmt::format("agent {} {}", id,
                                 snapshot.agents_lost > 0 ? "was lost in its handshake"
                                                          : "is no longer kept (--keep-agents, --keep-memory)"));
          return answer(*snapshot.agents.front());
        });
  }

  [[nodiscard]] Reply command(const Arguments& given) const {
    return when_done(*server_, net::watch_line(*server_, given.body.choice(), given.body.text("command")),
                     outcome_result);
  }

  [[nodiscard]] Reply wait(const Arguments& given) const {
    const Body& body = given.body;
    const support::Duration timeout = body.duration("timeout");
    return when_done(*server_, net::watch_condition(*server_, body.choice(), body.text("condition"), timeout),
                     outcome_result);
  }

  [[nodiscard]] Reply check(const Arguments& given) const {
    const Body& body = given.body;
    net::CheckFile file{.text = body.text("commands"), .allow = body.texts("allow")};
    if (body.has("name")) file.name = body.text("name");
    const support::Duration wait = body.has("wait") ? body.duration("wait") : std::chrono::seconds(2);
    const auto answer = [terminal = terminal_of(given.query)](const mock::Snapshot& judged) {
      return verdict_response(judged, report::checked_text(judged, terminal));
    };
    return when_done(*server_, net::watch_check(*server_, body.choice(), file, wait), answer);
  }

  [[nodiscard]] Reply mark(const Arguments& /*given*/) const {
    return {.look = [server = server_] {
      return json_response([&](JsonWriter& json) { json.field("mark", server->mark()); });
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

  [[nodiscard]] Reply make_way(const Arguments& given) const {
    return {.look = [give_up_port = program_.give_up_port, port = given.body.text("port")] {
      return give_up_port(port) ? message("the port is free")
                                : error_response(409, "this server is not stopping, or has another port");
    }};
  }

  net::Server* server_;
  Program program_;
  std::chrono::nanoseconds started_ = std::chrono::system_clock::now().time_since_epoch();
};

}  // namespace

Handler make_api(net::Server& server, Program program) {
  std::vector<Route> routes = session_routes(server, program.fallback);
  std::ranges::move(Api(server, std::move(program)).routes(), std::back_inserter(routes));
  return dispatch(std::move(routes));
}

}  // namespace gatord::http
