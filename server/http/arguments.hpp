#pragma once

// What a request asks for, from its query or its JSON body. Whatever is wrong is thrown as a Refusal.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <boost/json/object.hpp>

#include "gatord/mock/snapshot.hpp"
#include "server/http/message.hpp"
#include "server/report/text/text.hpp"
#include "support/error.hpp"

namespace gatord::http {

struct Refusal : support::Error {
  Refusal(unsigned code, const std::string& message) : Error(message), status(code) {}
  unsigned status;
};

std::uint64_t number_in(std::string_view text, std::string_view what);
std::optional<std::uint64_t> query_number(const Request& request, const std::string& name);
report::LayerView layer_view_of(const Request& request);
mock::Choice choice_of(const Request& request);

/// The query that `choice_of` reads back, with a `&` before each parameter.
std::string query_of(const mock::Choice& choice);

class Body {
 public:
  /// With `chooses_agents`, the keys of a choice are allowed too.
  Body(const Request& request, std::vector<std::string> keys, bool chooses_agents);

  [[nodiscard]] bool has(std::string_view key) const;
  [[nodiscard]] std::string text(std::string_view key) const;
  [[nodiscard]] std::uint64_t number(std::string_view key) const;
  [[nodiscard]] support::Duration duration(std::string_view key) const;
  [[nodiscard]] mock::Choice choice() const;

 private:
  boost::json::object fields_;
};

}  // namespace gatord::http
