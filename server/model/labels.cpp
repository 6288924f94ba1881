#include "server/model/labels.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/format.h>

#include "support/error.hpp"
#include "support/text/text.hpp"

namespace gatord::model {
namespace {

constexpr std::size_t most_labels = 32;
constexpr std::size_t longest_label_key = 64;
constexpr std::size_t longest_label_value = 256;

bool is_label_key(std::string_view key) {
  const auto is_allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-' || c == '.'; };
  return !key.empty() && key.size() <= longest_label_key &&
         std::isalpha(static_cast<unsigned char>(key.front())) != 0 && std::ranges::all_of(key, is_allowed);
}

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    const support::Character character = support::first_character(text);
    if (!character.valid) return false;
    text.remove_prefix(character.size);
  }
  return true;
}

}  // namespace

void add_label(mock::Labels& labels, std::string_view text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string_view::npos || equals == 0)
    throw support::Error(protocol::excerpt(text) + " is not of the form KEY=VALUE");
  const auto [label, is_new] = labels.emplace(text.substr(0, equals), text.substr(equals + 1));
  if (!is_new) throw support::Error("the label " + protocol::excerpt(label->first) + " is given twice");
}

void check_labels(const mock::Labels& labels) {
  if (labels.size() > most_labels) throw support::Error(fmt::format("there are more than {} labels", most_labels));
  for (const auto& [key, value] : labels) {
    const std::string label = "the label " + protocol::excerpt(key);
    if (key == peer_label) throw support::Error(label + " is the server's own, for the address of a TCP peer");
    if (!is_label_key(key))
      throw support::Error(fmt::format("{} must begin with a letter, and have up to {} letters, digits, _, - or .",
                                       label, longest_label_key));
    if (value.size() > longest_label_value || !is_utf8(value))
      throw support::Error(fmt::format("{} needs a value of up to {} bytes of UTF-8", label, longest_label_value));
  }
}

std::size_t memory_of(const mock::Labels& labels) {
  constexpr std::size_t per_label = 96;
  std::size_t size = 0;
  for (const auto& [key, value] : labels) size += per_label + key.size() + value.size();
  return size;
}

bool has_labels(const mock::Labels& labels, const mock::Labels& wanted) {
  return std::ranges::includes(labels, wanted);
}

std::string labels_text(const mock::Labels& labels) {
  std::string text;
  for (const auto& [key, value] : labels) text += fmt::format("{}{}={}", text.empty() ? "" : " ", key, value);
  return text;
}

std::map<std::string, std::string> plain_names(const std::set<std::string>& keys, std::set<std::string> taken) {
  std::map<std::string, std::string> names;
  for (const std::string& key : keys) {
    std::string name = key;
    std::ranges::replace_if(
        name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
    while (taken.contains(name)) name.insert(0, "label_");
    taken.insert(name);
    names.emplace(key, std::move(name));
  }
  return names;
}

}  // namespace gatord::model
