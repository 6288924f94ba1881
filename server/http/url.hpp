#pragma once

// The parts of Boost.URL that the project uses. Only url.cpp includes the library.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gatord::http {

struct Url {
  std::string host_and_port;
  std::string path;
};
/// For `SCHEME://HOST[:PORT][PATH]`. Nothing if the text is no such URL.
std::optional<Url> parse_url(std::string_view text);

struct Parameter {
  std::string name;
  std::optional<std::string> value;
};
/// Decodes what follows the `?`, where `+` is a space. Nothing if a character that needs percent-encoding lacks it.
std::optional<std::vector<Parameter>> parse_query(const std::string& query);

std::string percent_encoded(std::string_view text);

}  // namespace gatord::http
