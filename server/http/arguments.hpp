#pragma once

// What a request asks for, from its query or its JSON body. Whatever is wrong is thrown as a Refusal.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <boost/json/object.hpp>

#include "gatord/mock/snapshot.hpp"
#include "server/http/message.hpp"
#include "server/report/text/text.hpp"
#include "support/error.hpp"
#include "support/text/json_writer.hpp"

namespace gatord::http {

struct Refusal : support::Error {
  Refusal(unsigned code, const std::string& message) : Error(message), status(code) {}
  unsigned status;
};

std::uint64_t number_in(std::string_view text, std::string_view what);

/// Beside its own names, a query or a body can take those of a choice of agents.
enum class Chooses : bool { no_agents, agents };

class Query {
 public:
  /// Refuses every parameter but these, and any but `pid` and `where` that comes twice.
  Query(const Request& request, std::vector<std::string> names, Chooses chooses);

  [[nodiscard]] std::optional<std::string> text(std::string_view name) const;
  [[nodiscard]] std::optional<std::uint64_t> number(std::string_view name) const;
  [[nodiscard]] report::LayerView layer_view() const;
  [[nodiscard]] mock::Choice choice() const;

 private:
  std::multimap<std::string, std::string, std::less<>> values_;
};

/// The query that `Query::choice` reads back, with a `&` before each parameter.
std::string query_of(const mock::Choice& choice);

/// The keys that `Body::choice` reads back.
void write_choice(support::JsonWriter& json, const mock::Choice& choice);

class Body {
 public:
  /// Refuses every key but these. No body counts as an empty object.
  Body(const Request& request, std::vector<std::string> keys, Chooses chooses);

  [[nodiscard]] bool has(std::string_view key) const;
  [[nodiscard]] std::string text(std::string_view key) const;
  // Where the key is missing, these three give nothing or false.
  [[nodiscard]] std::vector<std::string> texts(std::string_view key) const;
  [[nodiscard]] mock::Labels labels(std::string_view key) const;
  [[nodiscard]] bool flag(std::string_view key) const;

  [[nodiscard]] const boost::json::value& value(std::string_view key) const;
  [[nodiscard]] std::uint64_t number(std::string_view key) const;
  [[nodiscard]] support::Duration duration(std::string_view key) const;
  [[nodiscard]] mock::Choice choice() const;

 private:
  boost::json::object fields_;
};

}  // namespace gatord::http
