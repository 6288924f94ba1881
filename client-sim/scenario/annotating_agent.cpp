#include <algorithm>
#include <cmath>

#include "client-sim/scenario/scenario.hpp"
#include "gatord/protocol/annotate/messages.hpp"

namespace gatord::sim {
namespace {

namespace annotate = protocol::annotate;

/// Thread 0 has the counters, and each further one a network. Like ScenarioAgent, it stamps with scheduled times.
class AnnotatingThread : public AgentCore {
 public:
  AnnotatingThread(const Scenario& scenario, std::size_t process, std::size_t thread)
      : scenario_(scenario), process_(process), thread_(thread) {}

  void receive(protocol::Bytes /*bytes*/, Time /*now*/) override {}

  std::optional<Time> produce(Time now, protocol::Buffer& out) override {
    if (!began_) greet(now, out);
    const Time began = began_.value_or(now);
    began_ = began;
    const Time end = scenario_.duration ? began + *scenario_.duration : Time::max();
    while (out.size() < batch_size) {
      const bool is_done = thread_ > 0 && steps_ == network().inferences;
      const Time due = is_done ? Time::max() : began + next_;
      if (due > std::min(now, end)) return now >= end ? std::nullopt : std::optional(std::min(due, end));
      next_ += thread_ == 0 ? sample(due, out) : infer(due, out);
      ++steps_;
    }
    return now;
  }

 private:
  static constexpr Duration counter_period = std::chrono::milliseconds(10);

  [[nodiscard]] const ScenarioNetwork& network() const { return scenario_.networks[thread_ - 1]; }
  [[nodiscard]] std::int64_t stamp(Time time) const {
    return (time.time_since_epoch() + scenario_.clock_offset).count();
  }

  void greet(Time now, protocol::Buffer& out) {
    const auto pid = static_cast<std::uint32_t>(scenario_.identity.metadata.pid + process_);
    encode(out, annotate::Greeting{.thread = static_cast<std::uint32_t>(pid + thread_), .process = pid});
    if (thread_ > 0) {
      encode(out, annotate::ChannelName{stamp(now), 0, 0, "Inferences"});
      return encode(out, annotate::ChannelName{stamp(now), 1, 0, "Layers"});
    }
    next_ = counter_period;
    for (const protocol::Category& category : scenario_.identity.directory->categories) {
      for (const protocol::Counter& counter : category.counters) {
        encode(out, annotate::Counter{.id = counter.uid,
                                      .per_core = counter.cores() > 1 ? 1 : 0,
                                      .counter_class = counter.counter_class == protocol::CounterClass::delta
                                                           ? annotate::Counter::delta
                                                           : annotate::Counter::absolute,
                                      .modifier = modifier_of(counter),
                                      .cores = static_cast<std::int32_t>(counter.cores()),
                                      .title = category.name,
                                      .name = counter.name,
                                      .units = counter.units,
                                      .description = counter.description});
      }
    }
  }

  /// Annotations can only divide whole numbers. Any other factor goes into the values, with six decimals.
  static std::uint32_t modifier_of(const protocol::Counter& counter) {
    const double factor = std::fabs(counter.multiplier);
    if (factor == std::round(factor)) return 1;
    const double divisor = std::round(1 / factor);
    const bool divides = std::fabs(divisor * factor - 1) < 1e-12;
    return static_cast<std::uint32_t>(std::min(divides ? divisor : std::max(divisor, 1.0) * 1e6, 1e9));
  }

  Duration sample(Time time, protocol::Buffer& out) const {
    for (const protocol::Category& category : scenario_.identity.directory->categories) {
      for (const protocol::Counter& counter : category.counters) {
        for (std::uint32_t core = 0; core < counter.cores(); ++core) {
          const std::uint32_t raw =
              scenario_.waveforms.at(counter.uid)
                  .at(steps_, core, (scenario_.seed + process_) * protocol::uid_space + counter.uid + core);
          const double value = std::clamp(raw * counter.multiplier * modifier_of(counter), -9e18, 9e18);
          encode(out, annotate::CounterValue{stamp(time), core, counter.uid, std::llround(value)});
        }
      }
    }
    return counter_period;
  }

  Duration infer(Time start, protocol::Buffer& out) const {
    const std::string_view name = network().name.empty() ? "inference" : std::string_view(network().name);
    encode(out, annotate::Text{stamp(start), 0, {}, name});
    Time time = start;
    std::uint64_t seed = scenario_.seed + process_;
    for (const ScenarioLayer& layer : network().layers) {
      encode(out, annotate::Text{stamp(time), 1, {}, layer.name});
      time += std::chrono::duration_cast<Duration>(
          layer.time * (1 + network().jitter * (2 * seeded_noise(seed += protocol::uid_space, steps_) - 1)));
      encode(out, annotate::Text{stamp(time), 1});
    }
    encode(out, annotate::Text{stamp(time), 0});
    encode(out, annotate::Marker{stamp(time), {}, "done"});
    return std::max<Duration>(network().interval, time - start);
  }

  const Scenario& scenario_;
  std::size_t process_;
  std::size_t thread_;
  std::optional<Time> began_;
  Duration next_{};
  std::uint64_t steps_ = 0;
};

}  // namespace

std::unique_ptr<AgentCore> make_annotating_thread(const Scenario& scenario, std::size_t process, std::size_t thread) {
  return std::make_unique<AnnotatingThread>(scenario, process, thread);
}

}  // namespace gatord::sim
