#pragma once

// The single times that the gate needs of a run.

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "gatord/mock/snapshot.hpp"
#include "server/compare/work.hpp"
#include "server/model/events.hpp"

namespace gatord::compare {

/// Times in their order. Of a long run it keeps evenly spaced ones, and the mean of all.
struct Series {
  static constexpr std::size_t most_kept = 1024;

  void add(double ns, bool is_warmup = false);
  [[nodiscard]] double mean() const { return count == 0 ? 0 : total / static_cast<double>(count); }

  std::uint64_t seen = 0;  ///< With the warm-up.
  double first = 0;        ///< The very first, even if it is a warm-up.
  double warmup_total = 0;
  std::vector<double> kept{};
  std::uint64_t count = 0;
  double total = 0;
  std::uint64_t stride = 1;
};

class Samples : public model::EventListener {
 public:
  /// Some spans. Their parts are those of each place, and the parts of a place are the first, second and so on.
  struct Spans {
    Series own;
    Series whole;
    std::string pool;  ///< What shares their time. Jobs that wait in a queue do not make other work small.
    std::map<std::string, Spans> parts;  ///< Those that there was room for.
  };
  /// The spans whose names differ only in numbers, which may count (`token 7`) or name (`conv1`).
  struct Family {
    Spans all;
    std::map<std::string, Spans> members;
    std::vector<std::string> markers;  ///< Those at the two ends of its first interval.
  };
  using Families = std::map<std::string, Family>;

  static constexpr std::size_t most_families = 4096;
  static constexpr std::size_t most_parts = 256;          ///< Also of the members of a family.
  static constexpr std::size_t most_parts_in_all = 8192;  ///< With all members.

  explicit Samples(std::uint32_t warmup) : warmup_(warmup) {}
  void on_span(const model::Span& span) override;
  void on_marker(std::string_view name, std::uint64_t thread, std::uint64_t timestamp_ns) override;
  /// For when the stream has ended.
  void finish();

  /// By network and position, for each inference. Position 0 has the whole inferences.
  std::map<std::pair<std::uint32_t, std::uint32_t>, Series> layers;
  Families spans;
  Families intervals;  ///< From each marker to the next of its thread.
  std::uint64_t first_ns = UINT64_MAX;
  std::uint64_t last_ns = 0;

 private:
  Family& add_other(Families& families, const model::Span& span, const std::string& place, std::size_t order);
  void add_time(Spans& spans, const model::Span& span, const std::string& pool) const;
  /// Null if there is no room.
  Spans* part_of(std::map<std::string, Spans>& parts, const std::string& name);

  std::uint32_t warmup_;
  std::size_t parts_ = 0;
  /// A layer can run several times in an inference. This has its latest inference, and its time in that so far.
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::pair<std::uint64_t, double>> running_;
  /// By thread and open parent: how many spans of each name it has had inside.
  std::map<std::pair<std::uint64_t, std::string>, std::map<std::string, std::size_t>> inside_;
  std::map<std::uint64_t, std::pair<std::string, std::uint64_t>> last_markers_;  ///< By thread.
};

struct Run {
  mock::Agent agent;
  Samples samples;
  std::optional<mock::ProgramMemory> memory{};
  std::string group{};  ///< Runs are compared only within one, such as "board=a".
  Work work{};          ///< The counters of a capture have that of all its agents.
};

using Runs = std::vector<const Run*>;

}  // namespace gatord::compare
