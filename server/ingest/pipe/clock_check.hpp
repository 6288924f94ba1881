#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "gatord/protocol/detail/clocks.hpp"
#include "server/model/agent_model.hpp"
#include "support/text/units.hpp"

namespace gatord::ingest {

/// Finds the times that cannot be true, and tells the likely mistake from them.
class ClockCheck {
 public:
  explicit ClockCheck(model::AgentModel& model) : stream_(model.stream), findings_(model.findings) {}

  /// For a live agent: how long it has been connected. Without that, a span may have any length.
  void set_age(support::Duration age) {
    longest_ns_ = static_cast<std::uint64_t>(age.count()) + protocol::longest_head_start_ns;
  }

  void check_length(std::string_view noun, std::uint64_t ns) {
    // Arm NN's clock is right, and a quick replay of its long inferences must not fail.
    if (ns > longest_ns_ && stream_.release.empty()) [[unlikely]]
      report_length(noun, ns);
  }
  /// The stream's first event is a network's load, at that time. That stands for the connection in a recording.
  void note_first_load(std::uint64_t ns) { first_load_ns_ = ns; }
  void check_inference(protocol::Extent inference) {
    check_length("an inference", inference.end_ns - inference.start_ns);
    if (inference.start_ns < first_load_ns_) [[unlikely]]
      check_head_start(first_load_ns_ - inference.start_ns);
  }
  /// `layers` is from the earliest start to the latest end of some of the inference's layers.
  void check_inside(protocol::Extent layers, protocol::Extent inference) {
    if (!lies_inside(layers, inference)) [[unlikely]]
      report_outside(layers, inference);
  }

  /// Says what the layers' clock does, if the inferences so far tell.
  void finish();

 private:
  /// The starts of an inference and of its layers, which lay outside it.
  struct Stray {
    std::uint64_t inference_ns;
    std::uint64_t inference_length_ns;
    std::uint64_t layers_ns;
  };

  [[gnu::noinline]] void report_length(std::string_view noun, std::uint64_t ns);
  [[gnu::noinline]] void report_outside(protocol::Extent layers, protocol::Extent inference);
  void check_head_start(std::uint64_t ns);
  void name_mistake();

  const model::StreamFacts& stream_;
  model::Findings& findings_;
  std::uint64_t longest_ns_ = UINT64_MAX;
  std::uint64_t first_load_ns_ = 0;
  std::optional<Stray> first_;
  Stray last_{};
  bool has_named_mistake_ = false;
};

}  // namespace gatord::ingest
