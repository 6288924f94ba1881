#include "server/http/program_json.hpp"

#include <concepts>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <vector>

#include "support/text/text.hpp"

namespace gatord::http {
namespace {

/// The one list of the fields, for both directions.
template <class Visit>
void visit_fields(session::ProgramEnd& end, Visit visit) {
  preloading::Events& events = end.preload.events;
  visit("name", end.name);
  visit("status", end.status);
  visit("failure", end.failure);
  visit("has_failed_by_itself", end.has_failed_by_itself);
  visit("has_unseen_ends", end.has_unseen_ends);
  visit("leaves_processes", end.leaves_processes);
  visit("duration_ns", end.duration_ns);
  visit("memory_bytes", end.peak_memory.bytes);
  visit("memory_is_lower_bound", end.peak_memory.is_lower_bound);
  visit("asks_for_annotations", end.asks_for_annotations);
  visit("has_missed_a_peer", end.has_missed_a_peer);
  visit("fixed_addresses", end.fixed_addresses);
  visit("taken_addresses", end.taken_addresses);
  visit("preload_use", end.preload.use);
  visit("preload_absence", end.preload.absence);
  visit("only_watched", end.preload.only_watched);
  visit("had_stall", end.preload.had_stall);
  visit("runtimes", events.figures.runtimes);
  visit("turned_profiling_on", events.figures.turned_profiling_on);
  visit("turned_timeline_on", events.figures.turned_timeline_on);
  visit("turned_file_only_off", events.figures.turned_file_only_off);
  visit("finished_runtimes", events.figures.finished_runtimes);
  visit("waits", events.figures.waits);
  visit("waited_ns", events.figures.waited_ns);
  visit("longest_wait_ns", events.figures.longest_wait_ns);
  visit("open_runtimes", events.open_runtimes);
  visit("unwaited_memory_bytes", events.memory.bytes);
  visit("unwaited_memory_is_lower_bound", events.memory.is_lower_bound);
  visit("faults", events.faults);
  visit("skips", events.skips);
  visit("notes", events.notes);
}

using JsonValue = boost::json::value;
using OpenRuntimes = decltype(preloading::Events::open_runtimes);

JsonValue to_json(const std::string& text) { return boost::json::string(support::printable(text)); }
JsonValue to_json(const support::Failure& failure) { return failure ? to_json(*failure) : JsonValue(); }
JsonValue to_json(preloading::Use use) { return static_cast<int>(use); }
JsonValue to_json(std::integral auto number) { return number; }

JsonValue to_json(const std::vector<std::string>& texts) {
  boost::json::array list;
  for (const std::string& text : texts) list.push_back(to_json(text));
  return list;
}

/// A pid is negative if a runtime of its process is still open.
JsonValue to_json(const OpenRuntimes& processes) {
  boost::json::array list;
  for (const auto& [pid, open] : processes) list.emplace_back(open > 0 ? -std::int64_t{pid} : std::int64_t{pid});
  return list;
}

void from_json(const JsonValue& json, std::string& text) { text = json.as_string(); }
void from_json(const JsonValue& json, bool& flag) { flag = json.as_bool(); }
void from_json(const JsonValue& json, preloading::Use& use) {
  use = static_cast<preloading::Use>(json.to_number<std::uint8_t>());
}
void from_json(const JsonValue& json, int& number) { number = json.to_number<int>(); }
void from_json(const JsonValue& json, std::uint64_t& number) { number = json.to_number<std::uint64_t>(); }

void from_json(const JsonValue& json, support::Failure& failure) {
  if (!json.is_null()) failure = std::string(json.as_string());
}

void from_json(const JsonValue& json, std::vector<std::string>& texts) {
  for (const JsonValue& text : json.as_array()) texts.emplace_back(text.as_string());
}

void from_json(const JsonValue& json, OpenRuntimes& processes) {
  for (const JsonValue& entry : json.as_array()) {
    const std::int64_t pid = entry.to_number<std::int32_t>();
    processes[static_cast<std::uint32_t>(std::abs(pid))] = pid < 0 ? 1 : 0;
  }
}

}  // namespace

boost::json::value json_of(session::ProgramEnd end) {
  boost::json::object json;
  visit_fields(end, [&](const char* key, const auto& field) { json[key] = to_json(field); });
  return json;
}

session::ProgramEnd program_end_in(const boost::json::value& json) {
  session::ProgramEnd end;
  visit_fields(end, [&](const char* key, auto& field) {
    try {
      from_json(json.at(key), field);
    } catch (const std::exception&) {
      throw std::invalid_argument(std::string("the program's end lacks a valid ") + key +
                                  "; are both sides of one release?");
    }
  });
  return end;
}

}  // namespace gatord::http
