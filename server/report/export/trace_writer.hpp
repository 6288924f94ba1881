#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "support/text/json_writer.hpp"

namespace gatord::report {

/// Writes the few packets of Perfetto's trace format that we need.
class TraceWriter {
 public:
  using Track = std::uint64_t;
  /// The ids of arrows between slices.
  using Flows = std::span<const std::uint64_t>;

  explicit TraceWriter(support::Sink sink) : sink_(std::move(sink)) {}

  /// With an empty name, these two leave the naming to a later call with the `known` track.
  Track process(std::int32_t pid, std::string_view name, Track known = 0);
  Track thread(std::int32_t pid, std::int32_t tid, std::string_view name, Track known = 0);
  Track child(Track parent, std::string_view name);
  Track counter(Track parent, std::string_view name, std::string_view units);

  void begin(Track track, std::uint64_t time, std::string_view name, std::string_view category,
             std::string_view backend, Flows leaving = {});
  void instant(Track track, std::uint64_t time, std::string_view name);
  void end(Track track, std::uint64_t time, Flows arriving = {});
  void value(Track track, std::uint64_t time, double value);

 private:
  template <class Fill>
  void write_packet(Fill fill);
  template <class Fill>
  Track describe_track(Fill fill, Track known = 0);
  template <class Fill>
  void write_event(Track track, std::uint64_t time, std::int32_t type, Fill fill);

  support::Sink sink_;
  std::string buffer_;
  Track last_track_ = 0;
};

}  // namespace gatord::report
