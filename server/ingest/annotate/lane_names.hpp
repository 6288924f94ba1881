#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gatord/protocol/annotate/messages.hpp"
#include "server/ingest/annotate/counters.hpp"
#include "server/model/spans/span_table.hpp"

namespace gatord::ingest {

/// The lane of a channel and the number of its name, of a view and its track, or of a counter and a core.
constexpr std::uint64_t pair_key(std::uint32_t high, std::uint32_t low) { return std::uint64_t{high} << 32 | low; }
constexpr std::uint32_t high_of(std::uint64_t key) { return static_cast<std::uint32_t>(key >> 32); }
constexpr std::uint32_t low_of(std::uint64_t key) { return static_cast<std::uint32_t>(key); }

/// The names of the channels and tracks of a process. Each can come after the spans that it belongs to.
class LaneNames {
 public:
  using Id = protocol::annotate::Id;
  static constexpr Id whole_view = protocol::annotate::no_id;

  /// `limit` bounds each kind of name.
  explicit LaneNames(std::size_t limit) : limit_(limit) {}

  /// Gives the number of the name, for the lane of the spans that follow. Earlier ones get the channel's first name.
  std::uint32_t name_channel(std::uint64_t thread, const protocol::annotate::ChannelName& message,
                             model::SpanTable& table);
  void name_group(std::uint64_t thread, Id group, std::string_view text);
  void name_track(Id view, Id track, std::string_view text, model::SpanTable& table);

  [[nodiscard]] mock::Lane lane_of(const model::Place& place, const AnnotatedCounters& counters) const;
  /// Adds those that have names.
  void list(std::set<mock::Lane>& lanes) const;

 private:
  using Key = std::pair<std::uint64_t, Id>;
  struct ChannelName {
    Id channel;
    Id group;
    std::string text;
    auto operator<=>(const ChannelName&) const = default;
  };

  [[nodiscard]] mock::Lane channel_of(const model::Place& place) const;
  [[nodiscard]] mock::Lane track_of(Id view, Id track) const;

  std::size_t limit_;
  std::vector<ChannelName> channel_names_{1};  ///< Number 0 is no name.
  std::map<ChannelName, std::uint32_t> numbers_;
  std::map<Key, std::uint32_t> first_numbers_;  ///< By thread and channel.
  std::map<Key, std::string> groups_;           ///< By thread and group.
  std::map<Key, std::string> tracks_;           ///< By view and track.
};

}  // namespace gatord::ingest
