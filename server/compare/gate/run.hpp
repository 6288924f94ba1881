#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "gatord/mock/snapshot.hpp"
#include "server/model/events.hpp"

namespace gatord::compare {

/// The time of each layer in each inference after the warm-up. Of a long run it keeps evenly spaced inferences.
class InferenceTimes : public model::EventListener {
 public:
  struct Inference {
    double ns = 0;                                        ///< 0 if it never ended.
    std::vector<std::pair<std::uint32_t, float>> layers;  ///< Each execution's position and time.
  };
  struct Network {
    std::map<std::uint64_t, Inference> inferences;  ///< By number.
    std::uint64_t stride = 1;
    std::size_t executions = 0;
  };
  struct Spans {
    struct Time {
      float own_ns;  ///< Without the spans inside.
      float whole_ns;
    };
    void add(Time time, std::uint64_t warmup);

    std::vector<Time> times;
    bool has_inner = false;
    std::uint64_t count = 0;
    std::uint64_t stride = 1;
  };
  /// The spans whose names differ only in numbers, which may count (`token 7`) or name (`conv1`).
  struct Family {
    Spans all;
    std::map<std::string, Spans, std::less<>> members;  ///< Those that there was room for.
  };

  static constexpr std::size_t most_kept = 1024;   ///< Inferences of a network, or spans of a name.
  static constexpr std::size_t most_names = 4096;  ///< Of families, and of all their members.
  static constexpr std::size_t most_members = 256;
  static constexpr std::size_t most_executions = 1U << 20;  ///< Of a network.

  explicit InferenceTimes(std::uint32_t warmup) : warmup_(warmup) {}
  void on_span(const model::Span& span) override;

  std::map<std::uint32_t, Network> networks;
  std::map<std::string, Family> spans;

 private:
  void add_other(const model::Span& span);

  std::uint32_t warmup_;
  std::size_t members_ = 0;
};

struct Run {
  mock::Agent agent;
  InferenceTimes times;
};

using Runs = std::vector<const Run*>;

}  // namespace gatord::compare
