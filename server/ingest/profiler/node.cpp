#include "server/ingest/profiler/node.hpp"

#include <algorithm>

#include "support/text/text.hpp"

namespace gatord::ingest::profiler {

std::uint64_t Node::number() const {
  const std::size_t mark = key.rfind("_#");
  if (mark == std::string::npos) return 0;
  return support::parse_integer<std::uint64_t>(std::string_view(key).substr(mark + 2)).value_or(0);
}

std::string_view Node::label() const {
  const bool has_number = number() != 0 || key.ends_with("_#0");
  return std::string_view(key).substr(0, has_number ? key.rfind("_#") : key.size());
}

std::string_view Node::text(std::string_view name) const {
  const auto found = std::ranges::find_if(texts, [name](const auto& text) { return text.first == name; });
  return found == texts.end() ? std::string_view() : found->second;
}

const Node* Node::child(std::string_view name) const {
  const auto found = std::ranges::find(children, name, &Node::label);
  return found == children.end() ? nullptr : &*found;
}

}  // namespace gatord::ingest::profiler
