#include "support/options/toml_value.hpp"

#include <algorithm>
#include <cstddef>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <toml++/toml.h>

#include "support/error.hpp"
#include "support/text/text.hpp"
#include "support/text/units.hpp"

namespace gatord::support {

struct TomlConverter {
  const std::string& origin;

  [[nodiscard]] TomlValue convert(const toml::node& node, std::string_view key) const {
    using enum TomlValue::Type;
    TomlValue value;
    value.place_ = fmt::format("{}:{}", origin, std::max(node.source().begin.line, 1U));
    value.key_ = lower(key);
    std::ranges::replace(value.key_, '-', '_');
    if (const auto* members = node.as_table()) {
      value.type_ = table;
      for (const auto& [name, member] : *members) {
        TomlValue child = convert(member, name.str());
        if (value.find(child.key_) != nullptr) child.fail("this key is given twice");
        value.children_.push_back(std::move(child));
      }
    } else if (const auto* elements = node.as_array()) {
      value.type_ = array;
      for (const toml::node& element : *elements) value.children_.push_back(convert(element, key));
    } else if (const auto* text = node.as_string()) {
      value.type_ = string;
      value.text_ = text->get();
    } else if (node.is_number()) {
      value.type_ = number;
      value.text_ = node.is_integer() ? std::to_string(node.as_integer()->get())
                                      : fmt::to_string(node.as_floating_point()->get());
    } else if (const auto* flag = node.as_boolean()) {
      value.type_ = boolean;
      value.text_ = flag->get() ? "true" : "false";
    }
    return value;
  }
};

TomlValue TomlValue::parse(std::string_view text, const std::string& origin) {
  try {
    return TomlConverter{origin}.convert(toml::parse(text), "");
  } catch (const toml::parse_error& error) {
    throw Error(fmt::format("{}:{}: {}", origin, error.source().begin.line, error.description()));
  }
}

void TomlValue::allow_only(const std::vector<std::string>& keys) const {
  require(Type::table, "a table");
  for (const TomlValue& child : children_) {
    if (std::ranges::find(keys, child.key_) == keys.end()) child.fail("unknown key" + suggestion(child.key_, keys));
  }
}

const TomlValue* TomlValue::find(std::string_view key) const {
  require(Type::table, "a table");
  const auto found = std::ranges::find(children_, key, &TomlValue::key_);
  return found == children_.end() ? nullptr : &*found;
}

const TomlValue& TomlValue::at(std::string_view key) const {
  const TomlValue* found = find(key);
  if (found == nullptr) fail(fmt::format("\"{}\" is missing", key));
  return *found;
}

const std::vector<TomlValue>& TomlValue::list(std::string_view key) const {
  static const std::vector<TomlValue> none;
  const TomlValue* found = find(key);
  return found != nullptr ? found->elements() : none;
}

const std::vector<TomlValue>& TomlValue::elements() const {
  require(Type::array, type_ == Type::table ? fmt::format("a list of tables, written [[{}]]", key_) : "a list");
  return children_;
}

const std::string& TomlValue::string() const {
  require(Type::string, "text in quotes");
  return text_;
}

double TomlValue::number() const {
  const auto value = parse_number(text_);
  if (type_ != Type::number || !value) fail("expected a finite number");
  return static_cast<double>(*value);
}

std::uint64_t TomlValue::count(std::uint64_t least, std::uint64_t most) const {
  const auto value = parse_integer<std::uint64_t>(text_);
  if (type_ != Type::number || !value || *value < least || *value > most) {
    fail(fmt::format("expected a whole number from {} to {}", least, most));
  }
  return *value;
}

bool TomlValue::boolean() const {
  require(Type::boolean, "true or false");
  return text_ == "true";
}

const std::string& TomlValue::as_typed() const {
  if (type_ != Type::number) require(Type::string, "text in quotes, or a number");
  return text_;
}

std::size_t TomlValue::choice(const std::vector<std::string>& words) const {
  const auto found = std::ranges::find(words, lower(string()));
  if (found == words.end()) fail(fmt::format("\"{}\" is not one of {}", text_, fmt::join(words, ", ")));
  return static_cast<std::size_t>(found - words.begin());
}

void TomlValue::fail(std::string_view message) const {
  throw Error(fmt::format("{}: {}{}{}", place_, key_, key_.empty() ? "" : ": ", message));
}

void TomlValue::require(Type type, std::string_view what) const {
  if (type_ != type) fail(fmt::format("expected {}", what));
}

}  // namespace gatord::support
