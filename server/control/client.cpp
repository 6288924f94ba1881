#include "server/control/client.hpp"

#include <utility>

#include <boost/json/parse.hpp>
#include <fmt/format.h>

#include "server/http/arguments.hpp"
#include "server/http/url.hpp"
#include "support/error.hpp"
#include "support/files/file.hpp"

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

std::string body_of(http::Response response) {
  if (response.status != 200) throw Refusal(message_of(response));
  return std::move(response.body);
}

/// A server of an earlier release, which an upgrade has to stop, has neither labels nor sessions.
mock::Labels labels_in(const Json& agent) {
  mock::Labels labels;
  if (const Json* object = agent.as_object().if_contains("labels")) {
    for (const auto& label : object->as_object()) labels.emplace(label.key(), text_of(label.value()));
  }
  return labels;
}

std::uint64_t sessions_in(const Json& status) {
  const Json* sessions = status.as_object().if_contains("sessions");
  return sessions != nullptr ? sessions->as_array().size() : 0;
}

http::Remote remote_of(const std::string& server) {
  if (!server.starts_with("http://")) return {sockets::Address("unix:" + server)};
  const std::optional<http::Url> url = http::parse_url(server);
  if (!url) throw support::Error(server + " is not of the form http://HOST:PORT");
  return {sockets::Address(url->host_and_port), support::environment("GATORD_HTTP_TOKEN")};
}

}  // namespace

Client::Client(const std::string& server, mock::Choice choice, std::vector<std::string> fallbacks)
    : remote_(remote_of(server)), choice_(std::move(choice)), fallbacks_(std::move(fallbacks)) {}

http::Response Client::fetch(const std::string& target, const std::string& body) const {
  if (!choice_.session) return http::fetch(remote_, target, body);
  http::Response first;
  const support::Failure failure = support::failure_of([&] { first = http::fetch(remote_, target, body); });
  if (!failure && first.status != 404) return first;
  for (const std::string& fallback : fallbacks_) {
    http::Response other;
    const bool has_answered = !support::failure_of([&] { other = http::fetch(remote_of(fallback), target, body); });
    if (has_answered && other.status != 404) return other;
  }
  if (failure) throw support::Error(*failure);
  return first;
}

std::string Client::get(const std::string& target) const { return body_of(fetch(target, {})); }

Json Client::ask(const std::string& target, const std::string& body) const {
  return boost::json::parse(body_of(fetch(target, body)));
}

Client::Answer Client::post(const std::string& target, const std::string& body) const {
  const http::Response response = fetch(target, body);
  const Json json = boost::json::parse(response.body);
  const bool is_verdict = json.as_object().contains("junit");
  const Json* failed_recordings = json.as_object().if_contains("failed_recordings");
  return {response.status, message_of(response), is_verdict ? text_of(json.at("junit")) : "",
          failed_recordings != nullptr && count_of(*failed_recordings) > 0};
}

mock::AgentId Client::mark() const { return count_of(ask("/api/v1/mark", "{}").at("mark")); }

Client::Status Client::status() const {
  const Json json = ask("/api/v1/agents?" + http::query_of(choice_));
  Status status{support::Clock::now(),     count_of(json.at("pid")),
                joined(json.at("listen")), count_of(json.at("connected")),
                count_of(json.at("left")), count_of(json.at("rejected")),
                sessions_in(json),         {}};
  for (const Json& agent : json.at("agents").as_array()) {
    status.agents.push_back({count_of(agent.at("id")), text_of(agent.at("process_name")), count_of(agent.at("pid")),
                             agent.at("connected").as_bool(), agent.at("verdict") == "failed",
                             count_of(agent.at("bytes")), count_of(agent.at("capture_count")),
                             count_of(agent.at("inferences")), joined(agent.at("finding_codes")),
                             agent.at("release") != "", labels_in(agent)});
  }
  return status;
}

std::vector<Client::Series> Client::series(mock::AgentId agent) const {
  const Json json = ask(fmt::format("/api/v1/agents/{}?{}", agent, http::query_of({.session = choice_.session})));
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

std::string text_query(const support::Terminal& terminal, const report::LayerView& view) {
  return fmt::format("width={}&colour={:d}&top={}&all={:d}&by={}&order={}", terminal.width, terminal.colour, view.top,
                     view.all, report::LayerView::group_names.at(static_cast<std::size_t>(view.by)),
                     report::LayerView::order_names.at(static_cast<std::size_t>(view.order)));
}

}  // namespace gatord::control
