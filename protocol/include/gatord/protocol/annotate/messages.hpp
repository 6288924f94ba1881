#pragma once

// Streamline annotations: what an application that links Arm's annotation library sends, on one connection for each
// thread. Texts point into the decoder's input. Times are nanoseconds on CLOCK_MONOTONIC_RAW, and can go back.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include "gatord/protocol/bytes.hpp"

namespace gatord::protocol::annotate {

/// Abstract sockets whose names are not padded. The parent's has this suffix.
inline constexpr const char* data_socket = "streamline-annotate";
inline constexpr const char* parent_suffix = "-parent";
inline constexpr const char* data_port = "127.0.0.1:8083";
inline constexpr const char* parent_port = "127.0.0.1:8082";

using Id = std::uint32_t;
inline constexpr Id no_id = UINT32_MAX;
using Colour = std::array<std::uint8_t, 4>;  ///< Red, green, blue and kind.

struct Greeting {
  std::uint8_t version = 5;
  std::uint32_t thread = 0;
  std::uint32_t process = 0;
  bool shared_ids = false;
  bool is_gator_py = false;  ///< Call stacks follow, in another protocol, and the other fields mean nothing.
};

/// Ends the span that is open on the channel. Unless the text is empty, it starts another.
struct Text {
  std::int64_t time = 0;
  Id channel = 0;
  std::optional<Colour> colour{};
  std::string_view text{};
};
struct ChannelName {
  std::int64_t time = 0;
  Id channel = 0;
  Id group = 0;
  std::string_view text{};
};
struct GroupName {
  std::int64_t time = 0;
  Id group = 0;
  std::string_view text{};
};
struct Visual {
  std::int64_t time = 0;
  std::string_view text{};
  std::uint32_t image_size = 0;  ///< The decoder passes over the image, and the encoder leaves it to be appended.
};
struct Marker {
  std::int64_t time = 0;
  std::optional<Colour> colour{};
  std::string_view text{};
};
struct Counter {
  enum Class : std::int32_t { delta = 1, absolute, activity, incident };
  struct Activity {
    std::string_view name;
    Colour colour{};
  };
  Id id = 0;
  std::int32_t per_core = 0;
  std::int32_t counter_class = delta;
  std::int32_t display = 0;
  Id modifier = 1;  ///< What a person reads is the raw value divided by this.
  std::int32_t composition = 0;
  std::int32_t rendering = 0;
  std::int32_t average_selection = 0;
  std::int32_t average_cores = 0;
  std::int32_t percentage = 0;
  std::int32_t cores = 0;
  Colour colour{};
  std::vector<Activity> activities{};
  std::string_view title{};
  std::string_view name{};
  std::string_view units{};
  std::string_view description{};
};
struct CounterValue {
  std::int64_t time = 0;
  Id core = 0;
  Id counter = 0;
  std::int64_t value = 0;
};
struct ActivitySwitch {
  std::int64_t time = 0;
  Id core = 0;
  Id counter = 0;
  Id activity = 0;  ///< 0 is idle.
  std::int32_t thread = -1;
};

// Custom activity maps:

struct Dependencies {
  Id primary = no_id;
  std::vector<Id> jobs{};
};
struct Track {
  Id view = 0;
  Id track = 0;
  Id parent = no_id;
  std::string_view text{};
};
struct Job {
  Id view = 0;
  Id job = 0;
  Id track = 0;
  std::int64_t time = 0;
  std::int64_t duration = 0;
  Colour colour{};
  Dependencies dependencies{};
  std::string_view text{};
};
struct ViewName {
  Id view = 0;
  std::string_view text{};
};
struct JobStart {
  Id view = 0;
  Id job = 0;
  Id track = 0;
  std::int64_t time = 0;
  Colour colour{};
  std::string_view text{};
};
struct JobDependencies {
  Id view = 0;
  Id job = 0;
  std::int64_t time = 0;
  Dependencies dependencies{};
};
struct JobStop {
  Id view = 0;
  Id job = 0;
  std::int64_t time = 0;
};

using Message = std::variant<Text, ChannelName, GroupName, Visual, Marker, Counter, CounterValue, ActivitySwitch, Track,
                             Job, ViewName, JobStart, JobDependencies, JobStop>;

/// On the wire, from 1.
enum class Type : std::uint8_t {
  text = 1,
  coloured_text,
  channel_name,
  group_name,
  visual,
  marker,
  coloured_marker,
  counter,
  counter_value,
  activity_switch,
  track,
  job,
  view_name,
  job_start,
  job_dependencies,
  job_stop,
};
std::string_view name_of(Type type);

/// A type byte, and the body's length.
inline constexpr std::size_t header_size = 5;

void encode(Buffer& out, const Greeting& greeting);
void encode(Buffer& out, const Message& message);

}  // namespace gatord::protocol::annotate
