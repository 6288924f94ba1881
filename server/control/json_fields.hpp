#pragma once

// The fields of a server's answer. Each throws if the key is missing.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <boost/json/value.hpp>

namespace gatord::control {

inline std::string text_at(const boost::json::value& json, std::string_view key) {
  return std::string(json.at(key).as_string());
}
inline std::uint64_t count_at(const boost::json::value& json, std::string_view key) {
  return json.at(key).to_number<std::uint64_t>();
}

inline std::vector<std::string> texts_at(const boost::json::value& json, std::string_view key) {
  std::vector<std::string> texts;
  for (const boost::json::value& text : json.at(key).as_array()) texts.emplace_back(text.as_string());
  return texts;
}

}  // namespace gatord::control
