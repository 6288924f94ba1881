#include "gatord/protocol/detail/apc.hpp"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <functional>

namespace gatord::protocol::apc {
namespace {

/// Takes such as " [SET]" off the end.
std::string take_part(std::string_view& title, std::string_view opening, char closing) {
  const std::size_t begin = title.find(opening);
  if (begin == std::string_view::npos || !title.ends_with(closing)) return {};
  std::string part(title.substr(begin + opening.size(), title.size() - begin - opening.size() - 1));
  title = title.substr(0, begin);
  return part;
}

}  // namespace

CounterName CounterName::of(const DirectoryIndex& directory, const DirectoryIndex::Entry& entry) {
  const Counter& counter = *entry.counter;
  const Device* device = directory.device(counter.device_uid);
  const CounterSet* set = directory.counter_set(counter.counter_set_uid);
  return {entry.category->name, device != nullptr ? device->name : "", set != nullptr ? set->name : "", counter.name};
}

CounterName CounterName::of_title(std::string_view title) {
  std::string set = take_part(title, " [", ']');
  std::string device = take_part(title, " (", ')');
  return {std::string(title), std::move(device), std::move(set)};
}

std::string CounterName::title() const {
  return category + (device.empty() ? "" : " (" + device + ')') + (set.empty() ? "" : " [" + set + ']');
}

std::string CounterName::type() const {
  std::string text =
      std::string(prefix) + category + (device.empty() ? "" : '_' + device) + '_' + (set.empty() ? name : set + "_cnt");
  std::ranges::replace_if(
      text, [](unsigned char c) { return std::isspace(c) != 0; }, '_');
  return text;
}

std::uint16_t CounterName::event() const { return static_cast<std::uint16_t>(std::hash<std::string>()(name)); }

bool CounterName::is_named(std::string_view text) const {
  if (set.empty()) return text == type();
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return false;
  const std::string number(text.substr(colon + 1));
  return set_type_of(text.substr(0, colon)) == type() && std::strtoul(number.c_str(), nullptr, 0) == event();
}

}  // namespace gatord::protocol::apc
