#include "server/ingest/profiler/console.hpp"

#include <cctype>

#include "gatord/protocol/bytes.hpp"
#include "support/files/file_kind.hpp"
#include "support/text/units.hpp"

namespace gatord::ingest::profiler {
namespace {

/// No more than this is needed to tell what begins at a place.
constexpr std::size_t longest_phrase = 256;

void add_logged_time(std::string_view text, std::string_view phrase, model::Durations& times) {
  if (!text.starts_with(phrase)) return;
  text.remove_prefix(phrase.size());
  const auto time = support::parse_duration(text.substr(0, text.find('s') + 1), std::nullopt);
  if (time) times.add(static_cast<std::uint64_t>(time->count()));
}

bool is_cut_start(std::string_view rest_of_file) {
  std::string text(rest_of_file);
  std::erase_if(text, [](unsigned char c) { return std::isspace(c) != 0; });
  return std::string_view("{\"ArmNN\":").starts_with(text);
}

}  // namespace

void Console::read_log(std::string_view text) {
  add_logged_time(text, "Network loading time: ", times.loading);
  add_logged_time(text, "Optimization time: ", times.optimizing);
  if (constexpr std::string_view phrase = "ArmNN v"; text.starts_with(phrase) && version.empty())
    version = text.substr(phrase.size() - 1, text.find_first_not_of("0123456789.", phrase.size()) - phrase.size() + 1);
  const bool is_table = text.starts_with("Event Sequence - Name |") || text.starts_with("Event Stats - Name |");
  if (is_table && line_of_tables == 0) line_of_tables = line;
  const bool is_fragment = text.starts_with("\"Wall clock time") || text.starts_with("\"inference_measurements");
  if (is_fragment && line_of_fragment == 0) line_of_fragment = line;
}

bool Console::find_profile(support::InputFile& file) {
  while (true) {
    const std::string_view text = protocol::as_text(file.peek(2 * longest_phrase));
    if (text.empty()) return false;
    const bool is_last = text.size() < 2 * longest_phrase;
    const std::size_t end = is_last ? text.size() : text.size() - longest_phrase;
    for (std::size_t at = 0; at < end; ++at) {
      const char first = text[at];
      if (first == '\n') ++line;
      if (first == '{' && is_last && is_cut_start(text.substr(at))) ends_in_profile = true;
      if (first != '"' && first != 'A' && first != 'E' && first != 'N' && first != 'O') continue;
      const std::string_view rest = text.substr(at, longest_phrase);
      if (support::begins_profile(rest)) return file.skip(at);
      read_log(rest);
    }
    file.skip(end);
  }
}

}  // namespace gatord::ingest::profiler
