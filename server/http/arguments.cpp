#include "server/http/arguments.hpp"

#include <algorithm>
#include <utility>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "server/http/url.hpp"
#include "server/model/labels.hpp"
#include "support/text/text.hpp"

namespace gatord::http {
namespace {

std::vector<std::string> with_choice(std::vector<std::string> names, Chooses chooses) {
  if (chooses == Chooses::agents) names.insert(names.end(), {"agent", "since", "pid", "process", "session", "where"});
  return names;
}

void require_known(std::string_view noun, const std::string& name, const std::vector<std::string>& known) {
  if (std::ranges::find(known, name) != known.end()) return;
  throw Refusal(400, fmt::format("unknown {} {}; this request takes {}", noun, protocol::excerpt(name),
                                 known.empty() ? "none" : fmt::to_string(fmt::join(known, ", "))));
}

/// Each member has one colon outside of strings.
std::size_t count_members(std::string_view json) {
  std::size_t members = 0;
  support::visit_json_syntax(json, [&](char c) { members += c == ':' ? 1 : 0; });
  return members;
}

/// The parser keeps only the last value of a repeated key.
bool repeats_a_key(std::string_view json, const boost::json::object& parsed) {
  const std::size_t members = count_members(json);
  return members > parsed.size() && members > count_members(boost::json::serialize(parsed));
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

Query::Query(const Request& request, std::vector<std::string> names, Chooses chooses) {
  const std::vector<std::string> known = with_choice(std::move(names), chooses);
  const std::optional<std::vector<Parameter>> parameters = parse_query(request.query);
  if (!parameters) {
    throw Refusal(400, fmt::format("the query {} has a character that must be percent-encoded, such as %22 for \", "
                                   "%5B for [ or %25 for %",
                                   protocol::excerpt(request.query)));
  }
  for (const auto& [name, value] : *parameters) {
    require_known("parameter", name, known);
    if (!value) throw Refusal(400, name + " needs a value");
    if (name != "pid" && name != "where" && values_.contains(name)) throw Refusal(400, name + " is given twice");
    values_.emplace(name, *value);
  }
}

std::optional<std::string> Query::text(std::string_view name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<std::uint64_t> Query::number(std::string_view name) const {
  const std::optional<std::string> value = text(name);
  return value ? std::optional(number_in(*value, name)) : std::nullopt;
}

report::LayerView Query::layer_view() const {
  using View = report::LayerView;
  try {
    return {number("top").value_or(0), number("all").value_or(0) != 0,
            static_cast<View::Group>(support::choose(text("by").value_or("layer"), View::group_names)),
            static_cast<View::Order>(support::choose(text("order").value_or("time"), View::order_names))};
  } catch (const support::Error& error) {
    throw Refusal(400, error.what());
  }
}

mock::Choice Query::choice() const {
  mock::Choice choice{number("agent"), number("since"), {}, text("process"), text("session")};
  for (auto [label, end] = values_.equal_range("where"); label != end; ++label) {
    if (const support::Failure failure =
            support::failure_of([&, &text = label->second] { model::add_label(choice.where, text); }))
      throw Refusal(400, "where: " + *failure);
  }
  for (auto [pid, end] = values_.equal_range("pid"); pid != end; ++pid) choice.pids.push_back(pid_in(pid->second));
  return choice;
}

std::string query_of(const mock::Choice& choice) {
  std::string query;
  if (choice.agent) query += fmt::format("&agent={}", *choice.agent);
  if (choice.since) query += fmt::format("&since={}", *choice.since);
  for (const std::uint32_t pid : choice.pids) query += fmt::format("&pid={}", pid);
  if (choice.process) query += "&process=" + percent_encoded(*choice.process);
  if (choice.session) query += "&session=" + percent_encoded(*choice.session);
  for (const auto& [key, value] : choice.where) query += "&where=" + percent_encoded(fmt::format("{}={}", key, value));
  return query;
}

void write_choice(support::JsonWriter& json, const mock::Choice& choice) {
  if (choice.agent) json.field("agent", *choice.agent);
  if (choice.since) json.field("since", *choice.since);
  if (!choice.pids.empty()) json.values("pid", choice.pids);
  if (choice.process) json.field("process", *choice.process);
  if (choice.session) json.field("session", *choice.session);
  if (!choice.where.empty()) json.fields("where", choice.where);
}

Body::Body(const Request& request, std::vector<std::string> keys, Chooses chooses) {
  if (support::trim(request.body).empty()) return;
  boost::system::error_code error;
  boost::json::value parsed = boost::json::parse(request.body, error);
  if (error || !parsed.is_object()) {
    if (keys.empty()) throw Refusal(400, "the body must be empty");
    throw Refusal(400, fmt::format("the body must be a JSON object with \"{}\"", keys.front()));
  }
  fields_ = std::move(parsed.get_object());
  const std::vector<std::string> known = with_choice(std::move(keys), chooses);
  for (const auto& field : fields_) require_known("key", field.key(), known);
  if (repeats_a_key(request.body, fields_)) throw Refusal(400, "a key is given twice");
}

bool Body::has(std::string_view key) const { return fields_.contains(key); }

std::vector<std::string> Body::texts(std::string_view key) const {
  std::vector<std::string> texts;
  if (!has(key)) return texts;
  const boost::json::array* list = fields_.at(key).if_array();
  if (list == nullptr || !std::ranges::all_of(*list, &boost::json::value::is_string))
    throw Refusal(400, fmt::format("\"{}\" must be a list of strings", key));
  for (const boost::json::value& item : *list) texts.emplace_back(item.get_string());
  return texts;
}

mock::Labels Body::labels(std::string_view key) const {
  mock::Labels labels;
  if (!has(key)) return labels;
  const boost::json::object* object = fields_.at(key).if_object();
  if (object == nullptr || !std::ranges::all_of(*object, [](const auto& field) { return field.value().is_string(); }))
    throw Refusal(400, fmt::format("\"{}\" must be an object of strings", key));
  for (const auto& field : *object) labels.emplace(field.key(), field.value().get_string());
  return labels;
}

bool Body::flag(std::string_view key) const {
  if (has(key) && !fields_.at(key).is_bool()) throw Refusal(400, fmt::format("\"{}\" must be true or false", key));
  return has(key) && fields_.at(key).get_bool();
}

const boost::json::value& Body::value(std::string_view key) const {
  if (!has(key)) throw Refusal(400, fmt::format("\"{}\" is missing", key));
  return fields_.at(key);
}

std::string Body::text(std::string_view key) const {
  if (!has(key)) throw Refusal(400, fmt::format("\"{}\" is missing, and must be a string", key));
  if (!fields_.at(key).is_string()) throw Refusal(400, fmt::format("\"{}\" must be a string", key));
  return std::string(fields_.at(key).get_string());
}

std::uint64_t Body::number(std::string_view key) const {
  if (!has(key)) throw Refusal(400, fmt::format("\"{}\" is missing, and must be a whole number", key));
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
  if (has("session")) choice.session = text("session");
  choice.where = labels("where");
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
