#include "server/control/client.hpp"

#include <utility>

#include <boost/json/parse.hpp>

#include "server/http/arguments.hpp"
#include "server/http/url.hpp"
#include "support/error.hpp"
#include "support/text/json_writer.hpp"

namespace gatord::control {
namespace {

using Json = boost::json::value;

std::string text_of(const Json& json) { return std::string(json.as_string()); }
std::uint64_t count_of(const Json& json) { return json.to_number<std::uint64_t>(); }

std::string joined(const Json& list) {
  std::string text;
  for (const Json& item : list.as_array()) text.append(text.empty() ? "" : ", ").append(text_of(item));
  return text;
}

std::string message_of(const http::Response& response) {
  return text_of(boost::json::parse(response.body).at(response.status == 200 ? "message" : "error"));
}

http::Remote remote_of(const std::string& server) {
  if (!server.starts_with("http://")) return {sockets::Address("unix:" + server)};
  const std::optional<http::Url> url = http::parse_url(server);
  if (!url) throw support::Error(server + " is not of the form http://HOST:PORT");
  return {sockets::Address(url->host_and_port), support::environment("GATORD_HTTP_TOKEN")};
}

}  // namespace

Client::Client(const std::string& server, mock::Choice choice)
    : remote_(remote_of(server)), choice_(std::move(choice)) {}

std::string Client::get(const std::string& target) const {
  http::Response response = http::fetch(remote_, target);
  if (response.status != 200) throw support::Error(message_of(response));
  return std::move(response.body);
}

Client::Answer Client::post(const std::string& target, const std::string& body) const {
  const http::Response response = http::fetch(remote_, target, body);
  const Json json = boost::json::parse(response.body);
  return {response.status, message_of(response), json.as_object().contains("junit") ? text_of(json.at("junit")) : ""};
}

mock::AgentId Client::mark() const {
  const http::Response response = http::fetch(remote_, "/api/v1/mark", "{}");
  if (response.status != 200) throw support::Error(message_of(response));
  return count_of(boost::json::parse(response.body).at("mark"));
}

Client::Status Client::status() const {
  const Json json = boost::json::parse(get("/api/v1/agents?" + http::query_of(choice_)));
  Status status{support::Clock::now(),
                count_of(json.at("pid")),
                joined(json.at("listen")),
                count_of(json.at("connected")),
                count_of(json.at("left")),
                count_of(json.at("rejected")),
                {}};
  for (const Json& agent : json.at("agents").as_array()) {
    status.agents.push_back({count_of(agent.at("id")), text_of(agent.at("process_name")), count_of(agent.at("pid")),
                             agent.at("connected").as_bool(), agent.at("verdict") == "failed",
                             count_of(agent.at("bytes")), count_of(agent.at("capture_count")),
                             count_of(agent.at("inferences")), joined(agent.at("finding_codes")),
                             joined(agent.at("allowed")), agent.at("release") != "", text_of(agent.at("source"))});
  }
  return status;
}

preloading::Destination Client::destination(const std::string& program) const {
  const Json json = boost::json::parse(get("/api/v1/destination?program=" + http::percent_encoded(program)));
  return {text_of(json.at("address")), text_of(json.at("socket")), json.at("selections").to_number<int>(),
          json.at("has_faults").as_bool(), json.at("stalls").as_bool()};
}

void Client::note_program_memory(const mock::ProgramMemory& memory) const {
  const std::string body = support::json_object([&](support::JsonWriter& json) {
    json.field(memory.is_lower_bound ? "memory_bytes_at_least" : "memory_bytes", memory.bytes);
  });
  const Answer answer = post("/api/v1/program", body);
  if (answer.status != 200) throw support::Error(answer.message);
}

std::uint64_t Client::await_turnover(std::uint64_t known, support::Duration timeout) const {
  const std::string body = support::json_object([&](support::JsonWriter& json) {
    json.field("known", known);
    json.field("timeout", std::to_string(timeout.count()) + "ns");
    http::write_choice(json, choice_);
  });
  const http::Response response = http::fetch(remote_, "/api/v1/turnover", body);
  if (response.status != 200) throw support::Error(message_of(response));
  return count_of(boost::json::parse(response.body).at("turnover"));
}

std::vector<Client::Series> Client::series(mock::AgentId agent) const {
  const Json json = boost::json::parse(get("/api/v1/agents/" + std::to_string(agent)));
  std::vector<Series> all;
  for (const Json& series : json.at("series").as_array()) {
    if (series.as_object().contains("replaced")) continue;
    const std::string core =
        series.at("per_core").as_bool() ? " [" + std::to_string(count_of(series.at("core"))) + ']' : "";
    all.push_back({count_of(series.at("uid")) << 32 | count_of(series.at("core")),
                   text_of(series.at(series.as_object().contains("label") ? "label" : "name")) + core,
                   text_of(series.at("units")), series.at("class") == "delta", series.at("total").to_number<double>(),
                   series.at("last").to_number<double>()});
  }
  return all;
}

}  // namespace gatord::control
