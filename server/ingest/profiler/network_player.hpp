#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "server/ingest/profiler/profile.hpp"
#include "server/model/agent_model.hpp"

namespace gatord::ingest::profiler {

/// Gives a profile to the model inference by inference, as a timeline would come, and keeps what the model has no
/// place for. The profile must outlive it.
class NetworkPlayer {
 public:
  using Index = model::TimelineFigures::Index;

  /// `network` is new in the model. Durations are listed for a warm-up of `early` inferences.
  NetworkPlayer(const Profile& profile, Index network, model::AgentModel& model, std::uint32_t early);

  /// `shift_ns` is added to the profile's times. An inference without a start begins at `free_ns`, which moves on.
  void play(std::int64_t shift_ns, std::uint64_t& free_ns);

  [[nodiscard]] const std::shared_ptr<const mock::LayerDetails>& details_at(std::uint32_t position) const {
    return layers_.at(position - 1)->details;
  }
  /// Adds the kernels and the waits.
  void describe(mock::Timeline& timeline) const;

 private:
  using KernelKey = std::pair<std::string, std::string>;  ///< The name and the backend.
  struct Kernel {
    std::string name;
    std::string backend;
    model::Durations durations{};
  };
  struct Launch {
    std::size_t kernel;
    const Times* durations;
  };
  struct Step {
    const Workload* workload;
    bool is_on_gpu = false;
    std::optional<Index> layer{};  ///< Nothing for a wait.
    Index backend = 0;
    std::vector<Launch> launches{};
  };
  /// Where the host and the GPU have got to.
  struct Progress {
    std::uint64_t host_ns = 0;
    std::uint64_t gpu_ns = 0;
  };

  void add_step(const Workload& workload, bool& has_queued_work);
  std::size_t place_of(KernelKey key);
  void drop_spent();
  void play_step(const Step& step, std::size_t inference, std::int64_t shift_ns, Progress& progress);
  void tell(model::Span span, std::uint64_t start_ns, std::uint64_t duration_ns) const;

  const Profile& profile_;
  Index network_;
  model::AgentModel& model_;
  std::uint32_t early_;
  std::vector<Step> steps_;
  std::vector<const Workload*> layers_;
  std::vector<Kernel> kernels_;
  std::map<KernelKey, std::size_t> kernel_places_;
  model::Durations waits_;
};

}  // namespace gatord::ingest::profiler
