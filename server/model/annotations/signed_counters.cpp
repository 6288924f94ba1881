#include "server/model/annotations/signed_counters.hpp"

#include <set>

#include <fmt/format.h>

#include "server/model/counter_identity.hpp"
#include "server/model/history.hpp"

namespace gatord::model {
namespace {

using Point = mock::SignedValues::Point;

SignedCounters::Id id_of(std::uint64_t key) { return static_cast<SignedCounters::Id>(key >> 32); }

void join(Point& into, const Point& later) {
  into = {later.timestamp_ns, into.samples + later.samples, into.sum + later.sum, std::min(into.min, later.min),
          std::max(into.max, later.max)};
}

}  // namespace

bool SignedCounters::make_room(std::size_t places, std::size_t bytes) {
  constexpr std::size_t most_bytes = 16U << 20;
  if (places_ + places <= limit_ && bytes_ + bytes <= most_bytes) {
    places_ += places;
    bytes_ += bytes;
    return true;
  }
  findings_.add_loss({protocol::Code::series_limit, findings_.packet_offset(), "counters and series", "one more",
                      fmt::format("at most {}", limit_)},
                     {Findings::Figures::counters});
  return false;
}

void SignedCounters::declare(Id id, Declaration declaration) {
  const auto doubt = [&](protocol::Code code, const Declaration& counter, std::string seen, std::string allowed) {
    findings_.add(
        {code, findings_.packet_offset(), fmt::format("counter {}", id), std::move(seen), std::move(allowed)});
    findings_.add_gap({Findings::Figures::counters, fmt::format("{} ({})", info_of(code).summary, info_of(code).name),
                       counter.title, counter.name});
  };
  if (const Declaration* known = this->declaration(id)) {
    if (*known != declaration)
      doubt(protocol::Code::directory_changed, *known, "another declaration, which is ignored", "the same as before");
    return;
  }
  std::size_t bytes =
      declaration.title.size() + declaration.name.size() + declaration.units.size() + declaration.description.size();
  for (const std::string& activity : declaration.activities) bytes += sizeof(std::string) + activity.size();
  if (!make_room(declaration.cores, bytes)) return;
  if (declaration.modifier == 0) doubt(protocol::Code::zero_modifier, declaration, "a modifier of 0", "1 or more");
  ++uses_of_names_[declaration.name];
  declarations_.emplace(id, std::move(declaration));
}

const SignedCounters::Declaration* SignedCounters::declaration(Id id) const {
  const auto found = declarations_.find(id);
  return found == declarations_.end() ? nullptr : &found->second;
}

SignedCounters::State* SignedCounters::find_or_start(std::uint64_t key) {
  constexpr std::size_t most_with_history = 256;
  if (const auto known = states_.find(key); known != states_.end()) return &known->second;
  if (!make_room(1, 0)) return nullptr;
  const bool has_history = history_points_ > 0 && states_.size() < most_with_history;
  return &(states_[key] = {.first_offset = findings_.packet_offset(), .has_history = has_history});
}

void SignedCounters::add_details(std::uint64_t key, State& state, std::int64_t time, std::int64_t value) {
  const auto timestamp = static_cast<std::uint64_t>(time);
  if (listener_ != nullptr) listener_->on_value(names_of(key), timestamp, value);
  if (!state.has_history) return;
  std::vector<Point>& history = state.values.history;
  const Point point{timestamp, 1, static_cast<double>(value), value, value};
  if (!history.empty() && history.back().samples < state.samples_per_point) return join(history.back(), point);
  if (history.size() >= history_points_) {
    halve(history, join);
    state.samples_per_point *= 2;
  }
  history.push_back(point);
}

SignedCounters::Declaration SignedCounters::declared_or_not(Id id) const {
  const Declaration* known = declaration(id);
  if (known == nullptr) return {"(undeclared)", fmt::format("counter {}", id)};
  return {known->title, known->name, known->units, {}, known->is_delta, known->cores, std::max(known->modifier, 1U)};
}

mock::Series SignedCounters::names_of(std::uint64_t key) const {
  Declaration counter = declared_or_not(id_of(key));
  const auto core = static_cast<std::uint32_t>(key);
  const auto uses = uses_of_names_.find(counter.name);
  return {.core = core,
          .per_core = counter.cores > 1 || core > 0,
          .counter_class = counter.is_delta ? protocol::CounterClass::delta : protocol::CounterClass::absolute,
          .name = std::move(counter.name),
          .category = counter.title,
          .units = std::move(counter.units),
          .multiplier = 1.0 / counter.modifier,
          .qualifier = uses != uses_of_names_.end() && uses->second > 1 ? counter.title : "",
          .signed_values = mock::SignedValues{id_of(key), counter.modifier}};
}

void SignedCounters::finish() {
  std::set<Id> told;
  for (const auto& [key, state] : states_) {
    if (state.carry != 0)
      findings_.add_earlier(
          {protocol::Code::saturated_total, state.first_offset, "total", "more than 64 bits", "less"});
    if (declaration(id_of(key)) == nullptr && told.insert(id_of(key)).second)
      findings_.add_earlier({protocol::Code::never_declared, state.first_offset, "counter id",
                             std::to_string(id_of(key)), "one that this process declares"});
  }
}

void SignedCounters::describe(mock::Agent& agent) const {
  std::map<Id, protocol::Uid> uids;
  for (const auto& [id, counter] : declarations_) uids[id];
  for (const auto& [key, state] : states_) uids[id_of(key)];
  std::map<std::string, std::vector<protocol::Counter>> by_title;
  std::uint32_t next = 0;
  for (auto& [id, uid] : uids) {
    const Declaration counter = declared_or_not(id);
    uid = static_cast<protocol::Uid>(std::exchange(next, next + counter.cores));
    by_title[counter.title].push_back(
        {.uid = uid,
         .max_uid = static_cast<protocol::Uid>(next - 1),
         .name = counter.name,
         .description = declaration(id) != nullptr ? declaration(id)->description : "",
         .units = counter.units,
         .counter_class = counter.is_delta ? protocol::CounterClass::delta : protocol::CounterClass::absolute,
         .multiplier = 1.0 / counter.modifier,
         .annotation_id = id});
  }
  protocol::Directory directory;
  for (auto& [title, counters] : by_title) directory.categories.push_back({title, std::move(counters)});
  agent.has_directory = true;
  agent.directory = std::make_shared<const protocol::Directory>(std::move(directory));

  const CounterDescriptions descriptions(agent.directory);
  for (const auto& [key, state] : states_) {
    mock::Series& series = agent.series.emplace_back(names_of(key));
    series.uid = uids[id_of(key)];
    series.qualifier = descriptions.of(series.uid).qualifier;
    series.samples = state.samples;
    series.first_timestamp_ns = static_cast<std::uint64_t>(state.first_time);
    series.last_capture = series.last_timestamp_ns = static_cast<std::uint64_t>(state.last_time);
    mock::SignedValues values = state.values;
    values.id = id_of(key);
    values.modifier = declared_or_not(values.id).modifier;
    values.saturated = state.carry != 0;
    if (values.saturated) values.sum = state.carry > 0 ? INT64_MAX : INT64_MIN;
    std::ranges::stable_sort(values.history, {}, &Point::timestamp_ns);
    series.signed_values = std::move(values);
  }
}

}  // namespace gatord::model
