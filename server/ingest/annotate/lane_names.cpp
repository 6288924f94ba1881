#include "server/ingest/annotate/lane_names.hpp"

#include <fmt/format.h>

namespace gatord::ingest {
namespace {

constexpr std::size_t longest_lane_name = 256;

template <class Map>
typename Map::mapped_type value_or_empty(const Map& map, const typename Map::key_type& key) {
  const auto found = map.find(key);
  return found == map.end() ? typename Map::mapped_type() : found->second;
}

}  // namespace

std::uint32_t LaneNames::name_channel(std::uint64_t thread, const protocol::annotate::ChannelName& message,
                                      model::SpanTable& table) {
  const ChannelName name{message.channel, message.group, std::string(message.text.substr(0, longest_lane_name))};
  if (numbers_.size() >= limit_ && !numbers_.contains(name)) {
    table.give_up(model::SpanTable::lanes);
    return 0;
  }
  const auto [entry, is_new] = numbers_.emplace(name, static_cast<std::uint32_t>(channel_names_.size()));
  if (is_new) channel_names_.push_back(name);
  if (first_numbers_.size() < limit_) first_numbers_.emplace(Key(thread, message.channel), entry->second);
  return entry->second;
}

void LaneNames::name_group(std::uint64_t thread, Id group, std::string_view text) {
  if (groups_.size() < limit_) groups_[{thread, group}] = text.substr(0, longest_lane_name);
}

void LaneNames::name_track(Id view, Id track, std::string_view text, model::SpanTable& table) {
  if (tracks_.size() >= limit_ && !tracks_.contains({view, track})) return table.give_up(model::SpanTable::lanes);
  tracks_[{view, track}] = text.substr(0, longest_lane_name);
}

mock::Lane LaneNames::channel_of(const model::Place& place) const {
  const Id channel = high_of(place.lane);
  std::uint32_t number = low_of(place.lane);
  if (number == 0) number = value_or_empty(first_numbers_, {place.thread, channel});
  const ChannelName& name = channel_names_[number];
  return {true, number == 0 ? "" : value_or_empty(groups_, {place.thread, name.group}), name.text, channel};
}

mock::Lane LaneNames::track_of(Id view, Id track) const {
  const std::string view_name = value_or_empty(tracks_, {view, whole_view});
  return {false, view_name.empty() ? fmt::format("view {}", view) : view_name, value_or_empty(tracks_, {view, track}),
          track};
}

mock::Lane LaneNames::lane_of(const model::Place& place, const AnnotatedCounters& counters) const {
  if (place.kind == model::Span::Kind::channel) return channel_of(place);
  if (place.kind == model::Span::Kind::job) return track_of(high_of(place.lane), low_of(place.lane));
  const Id core = low_of(place.lane);
  const AnnotatedCounters::Declaration* counter = counters.declaration(high_of(place.lane));
  if (counter == nullptr) return {false, "", fmt::format("counter {} [core {}]", high_of(place.lane), core), core};
  return {false, counter->title, fmt::format("{} [core {}]", counter->name, core), core};
}

void LaneNames::list(std::set<mock::Lane>& lanes) const {
  for (const auto& [name, number] : numbers_) lanes.insert({true, "", name.text, name.channel});
  for (const auto& [key, text] : tracks_) {
    if (key.second != whole_view) lanes.insert(track_of(static_cast<Id>(key.first), key.second));
  }
}

}  // namespace gatord::ingest
