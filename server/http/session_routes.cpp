#include "server/http/session_routes.hpp"

#include <utility>

#include "server/http/program_json.hpp"
#include "server/net/waits.hpp"
#include "server/report/text/text.hpp"
#include "support/files/processes.hpp"
#include "support/sockets/address.hpp"

namespace gatord::http {
namespace {

using session::Session;
using support::JsonWriter;

net::Sessions::Request request_in(const Arguments& given) {
  const Body& body = given.body;
  net::Sessions::Request request{.runs_program = body.flag("runs_program")};
  // A client that has reached this host can reach it again.
  if (!given.own_host.empty()) request.host = given.own_host;
  const bool is_local = sockets::resolves_to_loopback(sockets::Address(request.host + ":0"));
  if (body.flag("annotations"))
    request.annotations = is_local ? Session::Annotations::local : Session::Annotations::remote;
  if (body.has("agents")) request.agents_wanted = body.number("agents");

  mock::SessionOptions& options = request.options;
  if (body.has("commands")) options.commands = body.text("commands");
  if (body.has("name")) options.commands_name = body.text("name");
  options.labels = body.labels("labels");
  options.allow = body.texts("allow");
  options.like_gatord = body.flag("like_gatord");
  const bool has_one_address = body.has("listen") && body.value("listen").is_string();
  options.listen = has_one_address ? std::vector{body.text("listen")} : body.texts("listen");
  if (options.listen.empty()) options.listen = {request.host + ":0"};
  return request;
}

void write_session(JsonWriter& json, const Session& session) {
  json.field("session", session.token());
  json.field("address", session.address());
  json.fields("labels", session.labels());
}

class SessionRoutes {
 public:
  SessionRoutes(net::Server& server, Fallback fallback) : server_(&server), fallback_(std::move(fallback)) {}

  [[nodiscard]] Reply open(const Arguments& given) const {
    return {.look = [*this, request = request_in(given), host = given.own_host] {
      try {
        const std::string fallback = fallback_ ? fallback_(host) : "";
        const std::shared_ptr<const Session> opened = server_->sessions().open(request);
        return json_response([&](JsonWriter& json) {
          write_session(json, *opened);
          json.field("fallback", fallback);
        });
      } catch (const net::NoRoomForSession& error) {
        return error_response(503, error.what());
      } catch (const support::Error& error) {
        return error_response(400, error.what());
      }
    }};
  }

  [[nodiscard]] Reply list(const Arguments& /*given*/) const {
    return at_once(json_response([&](JsonWriter& json) { write_sessions(json, *server_); }));
  }

  [[nodiscard]] Reply describe(const Arguments& given) const {
    const std::shared_ptr<const Session> session = use(given);
    return at_once(json_response([&](JsonWriter& json) {
      write_session(json, *session);
      json.field("open", !session->has_ended());
    }));
  }

  [[nodiscard]] Reply close(const Arguments& given) const {
    const std::shared_ptr<Session> session = use(given);
    const support::Duration wait = given.body.has("wait") ? given.body.duration("wait") : std::chrono::seconds(2);
    if (given.body.has("failure")) session->fail(given.body.text("failure"));
    const auto answer = [session, terminal = terminal_of(given.query), view = given.query.layer_view(),
                         is_brief = given.query.number("brief").value_or(0) != 0](const mock::Snapshot& last) {
      const model::Remarks remarks = session->remarks(last);
      return verdict_response(last, is_brief
                                        ? report::verdict_text(last, terminal, report::FailedLines::listed, remarks)
                                        : report::run_text(last, remarks, terminal, view));
    };
    return when_done(*server_, net::watch_close(*server_, given.name, wait), answer);
  }

  // The rest serve `run --server` and the Python package.

  [[nodiscard]] Reply advice(const Arguments& given) const {
    return {.look = [server = server_, session = use(given)] {
      const model::Remarks remarks = session->remarks(server->snapshot(session->agents()), true);
      return json_response([&](JsonWriter& json) { json.values("advice", remarks.advice); });
    }};
  }

  [[nodiscard]] Reply add_program(const Arguments& given) const {
    return {.look = [server = server_, session = use(given)] {
      const session::PartNumber part = server->sessions().add_program(*session);
      return json_response([&](JsonWriter& json) {
        json.field("part", part);
        json.field("latest_agent", server->ledger().latest());
      });
    }};
  }

  [[nodiscard]] Reply destination(const Arguments& given) const {
    const preloading::Destination way =
        use(given)->destination(given.query.number("part").value_or(0), given.query.text("program").value_or(""));
    return at_once(json_response([&](JsonWriter& json) {
      json.field("address", way.address);
      json.field("socket", way.socket);
      json.field("selections", way.selections);
      json.field("has_faults", way.has_faults);
      json.field("stalls", way.stalls);
      json.values("annotation_ports", way.annotation_ports);
    }));
  }

  [[nodiscard]] Reply claim(const Arguments& given) const {
    const support::ProcessId process{static_cast<std::uint32_t>(given.body.number("pid")),
                                     given.body.number("start_time")};
    return {.look = [server = server_, session = use(given), part = given.body.number("part"), process] {
      const bool is_claimed = server->sessions().claim(*session, part, process);
      return json_response([&](JsonWriter& json) {
        json.values("sockets", is_claimed ? server->fixed_sockets() : std::vector<std::string>());
      });
    }};
  }

  /// Waits until the number of times that an agent of the part has come or gone differs from `known`, or for `timeout`.
  [[nodiscard]] Reply turnover(const Arguments& given) const {
    using Census = ledger::Ledger::Census;
    const mock::Choice choice = use(given)->agents(given.body.number("part"));
    const auto turnover_of = [](const Census& census) { return census.connected + 2 * census.left; };
    const auto look = [=, server = server_, known = given.body.number("known")](bool is_last) {
      const Census census = server->ledger().count(choice);
      return turnover_of(census) != known || is_last ? std::optional(census) : std::nullopt;
    };
    const auto answer = [turnover_of](const Census& census) {
      return json_response([&](JsonWriter& json) {
        json.field("turnover", turnover_of(census));
        json.field("connected", census.connected);
        json.field("left", census.left);
      });
    };
    const auto deadline = support::deadline_after(given.body.duration("timeout"));
    return when_done(*server_, net::watch<Census>(*server_, choice, look, {deadline}), answer);
  }

  [[nodiscard]] Reply end_program(const Arguments& given) const {
    const auto answer = [](const Session::ProgramResult& result) {
      return json_response([&](JsonWriter& json) {
        json.field("lost_data", result.lost_data.value_or(""));
        json.field("agents", result.agents);
      });
    };
    return when_done(*server_,
                     net::watch_program_end(*server_, given.name, given.body.number("part"),
                                            program_end_in(given.body.value("end"))),
                     answer);
  }

 private:
  [[nodiscard]] std::shared_ptr<Session> use(const Arguments& given) const {
    return server_->sessions().use(given.name);
  }

  net::Server* server_;
  Fallback fallback_;
};

}  // namespace

std::vector<Route> session_routes(net::Server& server, Fallback fallback) {
  const auto by = [routes = SessionRoutes(server, std::move(fallback))](auto serve) {
    return std::bind_front(serve, routes);
  };
  const Chooses none = Chooses::no_agents;
  const std::vector<std::string> of_open{"commands",    "name",   "labels",      "listen",      "allow",
                                         "like_gatord", "agents", "annotations", "runs_program"};
  const std::vector<std::string> of_text{"width", "colour", "top", "all", "by", "order", "brief"};
  return {
      {"POST", "/api/v1/sessions", by(&SessionRoutes::open), none, {}, of_open},
      {"GET", "/api/v1/sessions", by(&SessionRoutes::list)},
      {"GET", "/api/v1/sessions/*", by(&SessionRoutes::describe)},
      {"POST", "/api/v1/sessions/*/close", by(&SessionRoutes::close), none, of_text, {"wait", "failure"}},
      {"GET", "/api/v1/sessions/*/advice", by(&SessionRoutes::advice)},
      {"POST", "/api/v1/sessions/*/programs", by(&SessionRoutes::add_program)},
      {"GET", "/api/v1/sessions/*/destination", by(&SessionRoutes::destination), none, {"part", "program"}},
      {"POST", "/api/v1/sessions/*/claim", by(&SessionRoutes::claim), none, {}, {"part", "pid", "start_time"}},
      {"POST", "/api/v1/sessions/*/turnover", by(&SessionRoutes::turnover), none, {}, {"part", "known", "timeout"}},
      {"POST", "/api/v1/sessions/*/end", by(&SessionRoutes::end_program), none, {}, {"part", "end"}},
  };
}

void write_sessions(JsonWriter& json, net::Server& server) {
  json.objects("sessions", server.sessions().list_open(), [&](const auto& session) { write_session(json, *session); });
}

void write_failed_sessions(JsonWriter& json, net::Server& server) {
  json.objects("failed_sessions", server.sessions().recent_failures(), [&](const net::Sessions::Failure& failure) {
    json.field("session", failure.token);
    json.fields("labels", failure.labels);
    json.field("reason", failure.reason);
  });
}

}  // namespace gatord::http
