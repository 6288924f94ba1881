#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

namespace gatord::script {

struct Subject;

enum class Measure : std::uint8_t {
  count,    ///< Of events, so what is missing could only make it larger.
  members,  ///< Of the things that a plural subject matches.
  total,
  min,
  max,
  mean,
  last,
  percentile,
  share,
  rate,
  period,
  first_gap,
  backend,
  units,
  counter_class,
  cores,
  accepts,
  memory,
};

/// Only figures of one kind can be compared. A claim takes no comparison.
enum class Kind : std::uint8_t { number, time, share, text, claim, size };

enum class Comparison : std::uint8_t { equal, not_equal, less, at_most, greater, at_least };

/// A network's number or name, or nothing for all networks.
using NetworkFilter = std::optional<std::variant<std::uint32_t, std::string>>;

/// What tells spans of one name apart.
enum Facet : std::uint8_t { of_channel, of_track, of_thread, of_parent };
inline constexpr std::array<std::string_view, 4> facet_words{"channel", "track", "thread", "within"};
/// A pattern for each facet, or nothing for any.
using SpanFilter = std::array<std::optional<std::string>, facet_words.size()>;

/// Something that can be read off an agent, such as `layer "conv*" network 2 p90`.
struct Figure {
  const Subject* subject = nullptr;
  std::string name;
  std::optional<std::uint32_t> core;
  std::optional<std::string> device;
  NetworkFilter network;
  Measure measure{};
  Kind kind{};
  double percent = 0;
  std::string measure_word;
  SpanFilter spans{};
};

struct Condition {
  Figure figure;
  Comparison comparison{};
  // What the figure is compared with: one of these three.
  long double value = 0;  ///< A time is in nanoseconds, and a share from 0 to 1.
  std::string text;
  std::optional<Figure> other;

  long double tolerance = 0;
  bool tolerance_is_relative = false;
  std::optional<std::uint32_t> warmup;  ///< Without it, the agent's applies.
  std::string expected;                 ///< The measure, comparison and value in words.
};

}  // namespace gatord::script
