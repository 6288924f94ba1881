#include "server/http/url.hpp"

#include <boost/url/encode.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/parse_query.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

namespace gatord::http {

std::optional<Url> parse_url(std::string_view text) {
  const auto url = boost::urls::parse_uri(text);
  if (!url || !url->has_authority()) return std::nullopt;
  return Url{std::string(url->encoded_host_and_port()), std::string(url->encoded_path())};
}

std::optional<std::vector<Parameter>> parse_query(const std::string& query) {
  // Boost 1.81 reads on to the terminating NUL, so `query` must not be a view.
  const auto encoded = boost::urls::parse_query(query);
  if (!encoded) return std::nullopt;
  boost::urls::encoding_opts form;
  form.space_as_plus = true;
  std::vector<Parameter> parameters;
  for (const auto& one : *encoded) {
    if (one.key.empty() && !one.has_value) continue;
    Parameter& parameter = parameters.emplace_back();
    parameter.name = one.key.decode(form);
    if (one.has_value) parameter.value = one.value.decode(form);
  }
  return parameters;
}

std::string percent_encoded(std::string_view text) { return boost::urls::encode(text, boost::urls::unreserved_chars); }

}  // namespace gatord::http
