#include "server/control/remote_session.hpp"

#include <filesystem>
#include <thread>

#include <boost/json/serialize.hpp>
#include <fmt/format.h>

#include "server/control/json_fields.hpp"
#include "server/http/arguments.hpp"
#include "server/http/program_json.hpp"
#include "server/http/url.hpp"
#include "support/text/json_writer.hpp"

namespace gatord::control {
namespace {

/// The server has another working directory.
std::vector<std::string> with_absolute_paths(std::vector<std::string> addresses) {
  for (std::string& text : addresses) {
    if (const sockets::Address address(text); address.kind() == sockets::Address::Kind::path)
      text = "unix:" + std::filesystem::absolute(address.name()).string();
  }
  return addresses;
}

/// In an upgrade, the old server opens no more sessions, and for a moment no server may listen.
boost::json::value open_when_possible(const Client& server, const std::string& request) {
  const auto deadline = support::deadline_after(std::chrono::seconds(5));
  while (true) {
    try {
      return server.ask("/api/v1/sessions", request);
    } catch (const Refusal& refusal) {
      const bool is_stopping = std::string_view(refusal.what()).starts_with("the server is stopping");
      if (!is_stopping || support::Clock::now() > deadline) throw;
    } catch (const support::Error&) {
      if (support::Clock::now() > deadline) throw;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
}

Client client_of_new_session(const std::string& server, const RemoteSession::Request& request) {
  const mock::SessionOptions& options = request.options;
  const std::string body = support::json_object([&](support::JsonWriter& json) {
    json.field("commands", options.commands);
    json.field("name", options.commands_name);
    json.fields("labels", options.labels);
    json.values("listen", with_absolute_paths(options.listen));
    json.values("allow", options.allow);
    json.field("like_gatord", options.like_gatord);
    json.field("agents", request.agents_wanted);
    json.field("runs_program", request.runs_program);
    json.field("annotations", request.runs_program);
  });
  const boost::json::value opened = open_when_possible(Client(server), body);
  return Client(server, {.session = text_at(opened, "session")}, {text_at(opened, "fallback")});
}

}  // namespace

RemoteSession::RemoteSession(const std::string& server, const Request& request)
    : client_(client_of_new_session(server, request)) {}

std::string RemoteSession::route(std::string_view action) const {
  return fmt::format("/api/v1/sessions/{}{}{}", http::percent_encoded(token()), action.empty() ? "" : "/", action);
}

std::string RemoteSession::address() const { return text_at(client_.ask(route()), "address"); }
bool RemoteSession::is_open() const { return client_.ask(route()).at("open").as_bool(); }

preloading::Destination RemoteSession::destination(const std::string& program) const {
  const auto json =
      client_.ask(fmt::format("{}?part={}&program={}", route("destination"), part_, http::percent_encoded(program)));
  return {text_at(json, "address"),        text_at(json, "socket"),     json.at("selections").to_number<int>(),
          json.at("has_faults").as_bool(), json.at("stalls").as_bool(), texts_at(json, "annotation_ports")};
}

std::vector<std::string> RemoteSession::claim(support::ProcessId process) const {
  const boost::json::object body{{"part", part_}, {"pid", process.pid}, {"start_time", process.start_time}};
  return texts_at(client_.ask(route("claim"), serialize(body)), "sockets");
}

RemoteSession::Turnover RemoteSession::await_turnover(std::uint64_t known, support::Duration timeout) const {
  const boost::json::object body{{"part", part_}, {"known", known}, {"timeout", fmt::format("{}ns", timeout.count())}};
  const auto json = client_.ask(route("turnover"), serialize(body));
  return {count_at(json, "turnover"), count_at(json, "connected"), count_at(json, "left")};
}

RemoteSession::ProgramResult RemoteSession::end_program(const session::ProgramEnd& end) const {
  const boost::json::object body{{"part", part_}, {"end", http::json_of(end)}};
  const auto json = client_.ask(route("end"), serialize(body));
  return {text_at(json, "lost_data"), count_at(json, "agents")};
}

Client::Answer RemoteSession::close(std::optional<support::Duration> wait, const std::string& query) const {
  boost::json::object body;
  if (wait) body["wait"] = fmt::format("{}ns", wait->count());
  Client::Answer answer = client_.post(route("close") + '?' + query, serialize(body));
  if (answer.status != 200 && answer.status != 409) throw support::Error(answer.message);
  return answer;
}

std::string RemoteSession::report() const { return client_.get("/api/v1/report?" + http::query_of(client_.choice())); }

}  // namespace gatord::control
