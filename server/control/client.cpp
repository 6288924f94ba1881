#include "server/control/client.hpp"

#include <utility>

#include <boost/json/parse.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "server/control/json_fields.hpp"
#include "server/http/arguments.hpp"
#include "server/http/url.hpp"
#include "support/error.hpp"
#include "support/files/file.hpp"

namespace gatord::control {
namespace {

using Json = boost::json::value;

std::string joined_at(const Json& json, std::string_view key) {
  return fmt::to_string(fmt::join(texts_at(json, key), ", "));
}

std::string message_of(const http::Response& response) {
  return text_at(boost::json::parse(response.body), response.status == 200 ? "message" : "error");
}

std::string body_of(http::Response response) {
  if (response.status != 200) throw Refusal(message_of(response));
  return std::move(response.body);
}

mock::Labels labels_in(const Json& agent) {
  mock::Labels labels;
  for (const auto& label : agent.at("labels").as_object()) labels.emplace(label.key(), label.value().as_string());
  return labels;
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
  return {response.status, message_of(response), is_verdict ? text_at(json, "junit") : "",
          failed_recordings != nullptr && failed_recordings->to_number<std::uint64_t>() > 0};
}

mock::AgentId Client::mark() const { return count_at(ask("/api/v1/mark", "{}"), "mark"); }

Client::Status Client::status() const {
  const Json json = ask("/api/v1/agents?" + http::query_of(choice_));
  Status status{support::Clock::now(),
                count_at(json, "pid"),
                joined_at(json, "listen"),
                count_at(json, "connected"),
                count_at(json, "left"),
                count_at(json, "rejected"),
                json.at("sessions").as_array().size(),
                {}};
  for (const Json& agent : json.at("agents").as_array()) {
    status.agents.push_back({count_at(agent, "id"), text_at(agent, "process_name"), count_at(agent, "pid"),
                             agent.at("connected").as_bool(), agent.at("verdict") == "failed", count_at(agent, "bytes"),
                             count_at(agent, "capture_count"), count_at(agent, "inferences"),
                             joined_at(agent, "finding_codes"), agent.at("release") != "", labels_in(agent)});
  }
  return status;
}

std::vector<Client::Series> Client::series(mock::AgentId agent) const {
  const Json json = ask(fmt::format("/api/v1/agents/{}?{}", agent, http::query_of({.session = choice_.session})));
  std::vector<Series> all;
  for (const Json& series : json.at("series").as_array()) {
    if (series.as_object().contains("replaced")) continue;
    const std::string core =
        series.at("per_core").as_bool() ? " [" + std::to_string(count_at(series, "core")) + ']' : "";
    all.push_back({count_at(series, "uid") << 32 | count_at(series, "core"),
                   text_at(series, series.as_object().contains("label") ? "label" : "name") + core,
                   text_at(series, "units"), series.at("class") == "delta", series.at("total").to_number<double>(),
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
