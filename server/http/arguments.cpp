#include "server/http/arguments.hpp"

#include <algorithm>
#include <utility>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <fmt/format.h>

#include "support/text/text.hpp"

namespace gatord::http {
namespace {

std::string percent_decoded(std::string_view text) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = text[i] == '%' && i + 2 < text.size()
                          ? support::parse_integer<std::uint8_t>(text.substr(i + 1, 2), 16)
                          : std::nullopt;
    plain += byte ? static_cast<char>(*byte) : text[i] == '+' ? ' ' : text[i];
    if (byte) i += 2;
  }
  return plain;
}

std::vector<std::string> query_texts(const Request& request, const std::string& name) {
  std::vector<std::string> texts;
  for (const std::string_view pair : support::split(request.query, '&')) {
    if (pair.starts_with(name + '=')) texts.push_back(percent_decoded(pair.substr(name.size() + 1)));
  }
  return texts;
}

std::optional<std::string> query_text(const Request& request, const std::string& name) {
  const std::vector<std::string> texts = query_texts(request, name);
  return texts.empty() ? std::nullopt : std::optional(texts.front());
}

std::uint32_t pid_in(std::string_view text) {
  if (const auto pid = support::parse_integer<std::uint32_t>(text)) return *pid;
  throw Refusal(400, "pid must be a process id, not " + protocol::excerpt(text));
}

}  // namespace

std::uint64_t number_in(std::string_view text, std::string_view what) {
  if (const auto number = support::parse_integer<std::uint64_t>(text)) return *number;
  throw Refusal(400, fmt::format("{} must be a whole number, not {}", what, protocol::excerpt(text)));
}

std::optional<std::uint64_t> query_number(const Request& request, const std::string& name) {
  const std::optional<std::string> text = query_text(request, name);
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

mock::Choice choice_of(const Request& request) {
  mock::Choice choice{
      query_number(request, "agent"), query_number(request, "since"), {}, query_text(request, "process")};
  for (const std::string& pid : query_texts(request, "pid")) choice.pids.push_back(pid_in(pid));
  return choice;
}

std::string query_of(const mock::Choice& choice) {
  std::string query;
  if (choice.agent) query += fmt::format("&agent={}", *choice.agent);
  if (choice.since) query += fmt::format("&since={}", *choice.since);
  for (const std::uint32_t pid : choice.pids) query += fmt::format("&pid={}", pid);
  if (choice.process) query += "&process=";
  for (const char c : choice.process.value_or("")) query += fmt::format("%{:02x}", static_cast<std::uint8_t>(c));
  return query;
}

Body::Body(const Request& request, std::vector<std::string> keys, bool chooses_agents) {
  boost::system::error_code error;
  boost::json::value parsed = boost::json::parse(request.body, error);
  if (error || !parsed.is_object())
    throw Refusal(400, keys.empty() ? "the body must be empty"
                                    : fmt::format("the body must be a JSON object with \"{}\"", keys.front()));
  if (const mock::Choice choice = choice_of(request); choice.filters())
    throw Refusal(400, chooses_agents ? "since, pid and process belong in the body" : "this takes no choice of agents");
  fields_ = std::move(parsed.get_object());
  if (chooses_agents) keys.insert(keys.end(), {"agent", "since", "pid", "process"});
  for (const auto& field : fields_) {
    const std::string key = field.key();
    if (std::ranges::find(keys, key) == keys.end())
      throw Refusal(400, "unknown key " + protocol::excerpt(key) + support::suggestion(key, keys));
  }
}

bool Body::has(std::string_view key) const { return fields_.contains(key) && !fields_.at(key).is_null(); }

std::string Body::text(std::string_view key) const {
  if (!has(key) || !fields_.at(key).is_string()) throw Refusal(400, fmt::format("\"{}\" must be a string", key));
  return std::string(fields_.at(key).get_string());
}

std::uint64_t Body::number(std::string_view key) const {
  return number_in(boost::json::serialize(fields_.at(key)), fmt::format("\"{}\"", key));
}

support::Duration Body::duration(std::string_view key) const {
  if (const auto duration = support::parse_duration(text(key), std::nullopt)) return *duration;
  throw Refusal(400, fmt::format(R"("{}" must be a duration with its unit, such as "5s")", key));
}

mock::Choice Body::choice() const {
  mock::Choice choice;
  if (has("agent")) choice.agent = number("agent");
  if (has("since")) choice.since = number("since");
  if (has("process")) choice.process = text("process");
  if (!has("pid")) return choice;
  const boost::json::value& pids = fields_.at("pid");
  if (!pids.is_array() || pids.get_array().empty()) {
    choice.pids.push_back(pid_in(boost::json::serialize(pids)));
    return choice;
  }
  for (const boost::json::value& pid : pids.get_array()) choice.pids.push_back(pid_in(boost::json::serialize(pid)));
  return choice;
}

}  // namespace gatord::http
