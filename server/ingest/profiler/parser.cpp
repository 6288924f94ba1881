#include "server/ingest/profiler/parser.hpp"

#include <algorithm>

#include <boost/json/basic_parser_impl.hpp>
#include <fmt/format.h>

#include "gatord/protocol/bytes.hpp"
#include "gatord/protocol/problem.hpp"
#include "support/error.hpp"
#include "support/text/text.hpp"

namespace gatord::ingest::profiler {
namespace {

namespace json = boost::json;
using ErrorCode = boost::system::error_code;

/// Makes nodes of the parser's events.
class TreeBuilder {
 public:
  static constexpr std::size_t max_object_size = SIZE_MAX;
  static constexpr std::size_t max_array_size = SIZE_MAX;
  static constexpr std::size_t max_key_size = 64U << 10;
  static constexpr std::size_t max_string_size = 64U << 10;

  explicit TreeBuilder(std::size_t room) : room_(room) {}

  bool on_object_begin(ErrorCode& error) { return open(error); }
  bool on_object_end(std::size_t /*size*/, ErrorCode& /*error*/) { return close(true); }
  bool on_array_begin(ErrorCode& error) {
    if (is_in_raw_ || key_ != "raw") return open(error);
    is_in_raw_ = true;
    key_.clear();
    open_.back().raw.emplace();
    return true;
  }
  bool on_array_end(std::size_t /*size*/, ErrorCode& /*error*/) {
    return std::exchange(is_in_raw_, false) || close(true);
  }

  bool on_key_part(std::string_view part, std::size_t /*size*/, ErrorCode& /*error*/) {
    key_ += part;
    return true;
  }
  bool on_key(std::string_view part, std::size_t size, ErrorCode& error) { return on_key_part(part, size, error); }
  bool on_string_part(std::string_view part, std::size_t /*size*/, ErrorCode& /*error*/) {
    text_ += part;
    return true;
  }
  bool on_string(std::string_view part, std::size_t /*size*/, ErrorCode& error) {
    return add_text(std::exchange(text_, {}).append(part), error);
  }

  bool on_double(double value, std::string_view /*text*/, ErrorCode& error) {
    if (!is_in_raw_) return add_text(fmt::to_string(value), error);
    open_.back().raw->push_back(value);
    return take_room(sizeof value, error);
  }
  bool on_int64(std::int64_t value, std::string_view text, ErrorCode& error) {
    return on_double(static_cast<double>(value), text, error);
  }
  bool on_uint64(std::uint64_t value, std::string_view text, ErrorCode& error) {
    return on_double(static_cast<double>(value), text, error);
  }
  bool on_bool(bool /*value*/, ErrorCode& error) { return add_text({}, error); }
  bool on_null(ErrorCode& error) { return add_text({}, error); }

  static bool on_document_begin(ErrorCode& /*error*/) { return true; }
  static bool on_document_end(ErrorCode& /*error*/) { return true; }
  static bool on_number_part(std::string_view /*part*/, ErrorCode& /*error*/) { return true; }
  static bool on_comment_part(std::string_view /*part*/, ErrorCode& /*error*/) { return true; }
  static bool on_comment(std::string_view /*part*/, ErrorCode& /*error*/) { return true; }

  [[nodiscard]] bool is_done() const { return open_.size() == 1; }
  /// Why it has stopped the parser, if it has.
  [[nodiscard]] const std::string& refusal() const { return refusal_; }

  Object finish() && {
    while (!is_done()) close(false);
    std::vector<Node>& members = open_.front().children.front().children;
    if (members.empty()) return {};
    return {std::move(*std::ranges::find(members, "ArmNN", &Node::key)), bytes_};
  }

 private:
  bool refuse(std::string why, ErrorCode& error) {
    refusal_ = std::move(why);
    error = json::error::syntax;
    return false;
  }
  bool take_room(std::size_t bytes, ErrorCode& error) {
    bytes_ += bytes;
    if (bytes_ <= room_) return true;
    return refuse(fmt::format("the profile needs more than the limit of {} MiB of memory. Profile fewer inferences",
                              most_held_bytes >> 20),
                  error);
  }
  bool refuse_in_raw(ErrorCode& error) { return refuse("\"raw\" holds something that is no number", error); }

  bool open(ErrorCode& error) {
    if (is_in_raw_) return refuse_in_raw(error);
    open_.push_back({std::exchange(key_, {})});
    return take_room(sizeof(Node) + open_.back().key.size(), error);
  }
  bool close(bool is_whole) {
    Node node = std::move(open_.back());
    open_.pop_back();
    node.is_whole = is_whole;
    if (node.raw) node.raw->shrink_to_fit();
    // A tool that has sorted the keys has lost the order of the events, which their numbers keep.
    std::ranges::stable_sort(node.children, {}, &Node::number);
    open_.back().children.push_back(std::move(node));
    return true;
  }
  bool add_text(std::string text, ErrorCode& error) {
    if (is_in_raw_) return refuse_in_raw(error);
    const auto& [key, value] = open_.back().texts.emplace_back(std::exchange(key_, {}), std::move(text));
    return take_room(2 * sizeof(std::string) + key.size() + value.size(), error);
  }

  std::size_t room_;
  std::size_t bytes_ = 0;
  std::vector<Node> open_ = std::vector<Node>(1);  ///< The first one only holds the outermost object.
  std::string key_;
  std::string text_;
  bool is_in_raw_ = false;
  std::string refusal_;
};

std::string likely_cause(std::string_view line, const ErrorCode& error) {
  line = support::trim(line);
  if (error == json::error::too_deep || error == json::error::key_too_large || error == json::error::string_too_large)
    return "it is past a limit: objects can nest 64 deep, and a name can have 64 KiB";
  if (line.starts_with("\"Name\"") && line.ends_with("\" {"))
    return "Arm NN 21.08 writes the details of layers in a form that is not JSON. Profile without "
           "--output-network-details, or use a later release";
  const bool has_name = line.starts_with("\"Name\"") || (line.starts_with('"') && line.ends_with("\": {"));
  if (has_name)
    return "this is not JSON, since Arm NN does not escape a quote or a backslash in a layer's name. Rename the layer "
           "and profile again, or put a backslash before each of them";
  return "this is not JSON. If other output is mixed into the profile, or each line has a prefix, print the profile "
         "into a file of its own";
}

}  // namespace

Object parse_object(support::InputFile& file, std::uint64_t& line, std::size_t room) {
  constexpr std::size_t usual_line = 4096;
  json::parse_options options;
  options.max_depth = 64;
  options.allow_invalid_utf8 = true;
  json::basic_parser<TreeBuilder> parser(options, room);
  ErrorCode error;
  parser.write_some(true, "{", 1, error);
  while (!parser.handler().is_done()) {
    std::string_view text = protocol::as_text(file.peek(usual_line));
    if (text.empty()) break;
    // Whole lines, so that a message can show the one that is wrong.
    if (const std::size_t end = text.rfind('\n'); end != std::string_view::npos) text = text.substr(0, end + 1);
    const std::size_t taken = parser.write_some(true, text.data(), text.size(), error);
    const std::string_view before = text.substr(0, taken);
    line += static_cast<std::uint64_t>(std::ranges::count(before, '\n'));
    if (error) {
      const std::size_t begin = before.rfind('\n') + 1;
      const std::string_view wrong = text.substr(begin, text.find('\n', taken) - begin);
      const std::string& refusal = parser.handler().refusal();
      throw support::Error(fmt::format(
          "line {}, at byte {}: {}. It has {}", line, file.offset() + taken,
          refusal.empty() ? likely_cause(wrong, error) : refusal,
          protocol::excerpt(support::trim(wrong.substr(taken - begin - std::min<std::size_t>(taken - begin, 40))))));
    }
    file.skip(taken);
  }
  return std::move(parser.handler()).finish();
}

}  // namespace gatord::ingest::profiler
