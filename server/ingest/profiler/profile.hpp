#pragma once

// One object of the profiler's JSON, in whichever form it came. It stands for one network.

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "gatord/mock/figures.hpp"
#include "server/ingest/profiler/labels.hpp"
#include "server/ingest/profiler/node.hpp"

namespace gatord::ingest::profiler {

/// Nanoseconds, for each inference in turn.
using Times = std::vector<std::int64_t>;

struct EventTimes {
  Times durations{};
  Times starts{};  ///< Empty in the oldest form.
};

struct KernelTimes {
  KernelLabel label;
  Times durations;  ///< 0 where it did not run.
};

struct Workload {
  std::string key;
  WorkloadLabel label;
  EventTimes times;
  std::vector<KernelTimes> kernels{};
  std::shared_ptr<const mock::LayerDetails> details{};

  [[nodiscard]] bool has_gpu_kernels() const;
};

struct Profile {
  EventTimes optimizing{};
  EventTimes loading{};
  EventTimes inferences{};
  std::vector<Workload> workloads{};  ///< In the order in which they ran.
  /// The first event whose measurements do not have one value for each inference. Empty if there is none.
  std::string uneven_event{};

  /// Whether this is a later print of the same profiler, which has all that the earlier one had.
  [[nodiscard]] bool repeats(const Profile& earlier) const;
};

/// For the value of the key "ArmNN". Throws, naming the key, for what the profiler does not write.
Profile profile_of(const Node& armnn);

}  // namespace gatord::ingest::profiler
