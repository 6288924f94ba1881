#include <algorithm>
#include <utility>

#include "client-sim/scenario/scenario.hpp"
#include "gatord/protocol/capture.hpp"

namespace gatord::sim {
namespace {

using protocol::Guid;
using protocol::Writer;

/// Everything happens on a schedule and is stamped with its scheduled time, so a busy machine changes no value.
class ScenarioAgent : public Conversation {
 public:
  ScenarioAgent(const Scenario& scenario, std::size_t number)
      : Conversation(scenario.identity), scenario_(scenario), seed_(scenario.seed + number) {
    for (const ScenarioNetwork& model : scenario.networks) {
      Network& network = networks_.emplace_back(Network{&model, timeline().new_guid()});
      for (std::size_t i = 0; i < model.layers.size(); ++i)
        network.layers.push_back({timeline().new_guid(), timeline().new_guid()});
    }
  }

 private:
  struct Network {
    struct Layer {
      Guid guid;
      Guid workload;
    };
    const ScenarioNetwork* model;
    Guid guid;
    std::vector<Layer> layers;
    std::uint64_t inferences = 0;
    Duration next_start{};
  };

  /// Counts the periods since a selection.
  struct Schedule {
    std::uint64_t changes = 0;
    std::int64_t done = 0;
    std::uint64_t samples = 0;

    template <class Selection>
    Time next(const Selected<Selection>& selected, Duration period) {
      if (std::exchange(changes, selected.changes) != selected.changes) done = 0;
      return selected.selection.uids.empty() || period == Duration::zero() ? Time::max()
                                                                           : selected.since + (done + 1) * period;
    }
  };

  [[nodiscard]] std::uint64_t nanoseconds(Time time) const {
    return static_cast<std::uint64_t>((time.time_since_epoch() + scenario_.clock_offset).count());
  }

  std::optional<Time> work(Time now, Writer& out) override {
    constexpr int most_steps = 256;
    const Time end = scenario_.duration ? started() + *scenario_.duration : Time::max();
    for (int step = 0; step < most_steps && out.size() < batch_size; ++step) {
      const Time capture = captures_.next(periodic(), std::chrono::microseconds(periodic().selection.period_us));
      const Time job = jobs_.next(per_job(), scenario_.job_interval);
      const auto network =
          std::ranges::min_element(networks_, {}, [this](const Network& one) { return next_inference(one); });
      const Time due = std::min({capture, job, network == networks_.end() ? Time::max() : next_inference(*network)});
      if (due > std::min(now, end)) return now >= end ? std::nullopt : std::optional(std::min(due, end));
      if (due == capture)
        send_capture(due, out);
      else if (due == job)
        send_job(due, out);
      else
        infer(*network, due);
    }
    return now;
  }

  std::vector<protocol::Sample> sample(const std::vector<protocol::Uid>& uids, std::uint64_t number) const {
    std::vector<protocol::Sample> samples;
    samples.reserve(uids.size());
    for (const protocol::Uid uid : uids) {
      const protocol::Uid first = directory().counter(uid)->counter->uid;
      samples.push_back(
          {uid, scenario_.waveforms.at(first).at(number, uid - first, seed_ * protocol::uid_space + uid)});
    }
    return samples;
  }

  void send_capture(Time time, Writer& out) {
    ++captures_.done;
    encode_capture(out, nanoseconds(time), sample(periodic().selection.uids, captures_.samples++), identity().dialect);
  }

  void send_job(Time time, Writer& out) {
    ++jobs_.done;
    const protocol::JobSelection& job = per_job().selection;
    encode_job_capture(out, nanoseconds(time - scenario_.job_interval / 2), {protocol::JobPhase::before, job.object_id},
                       sample(job.uids, jobs_.samples++));
    encode_job_capture(out, nanoseconds(time), {protocol::JobPhase::after, job.object_id},
                       sample(job.uids, jobs_.samples++));
  }

  [[nodiscard]] Time next_inference(const Network& network) const {
    return network.inferences < network.model->inferences ? started() + network.next_start : Time::max();
  }

  [[nodiscard]] std::uint64_t thread_of(const Network& network) const {
    return identity().metadata.pid + static_cast<std::uint64_t>(&network - networks_.data());
  }

  void describe_networks(Time now, bool late) override {
    for (const Network& network : networks_) {
      const std::vector<ScenarioLayer>& models = network.model->layers;
      timeline().declare_network(network.guid, network.model->name);
      if (!late) timeline().announce_load(network.guid, identity().metadata.pid, nanoseconds(now), thread_of(network));
      for (std::size_t i = 0; i < models.size(); ++i) {
        timeline().declare_layer(network.layers[i].guid, network.guid, models[i].name);
        if (i > 0) timeline().connect_layers(network.layers[i - 1].guid, network.layers[i].guid);
        // After a late activation, Arm NN lists every workload under every layer.
        for (std::size_t k = late ? 0 : i; k < (late ? models.size() : i + 1) && !models[i].per_inference; ++k) {
          if (!models[k].per_inference)
            timeline().declare_workload(network.layers[k].workload, network.layers[i].guid, models[k].backend);
        }
      }
    }
  }

  void infer(Network& network, Time start) {
    const ScenarioNetwork& model = *network.model;
    std::vector<Duration> times;
    Duration total{};
    for (const ScenarioLayer& layer : model.layers) {
      const double noise =
          2 * seeded_noise(seed_ + network.layers[times.size()].guid * protocol::uid_space, network.inferences) - 1;
      total += times.emplace_back(std::chrono::duration_cast<Duration>(layer.time * (1 + model.jitter * noise)));
    }
    ++network.inferences;
    network.next_start += std::max(model.interval, total);
    if (!timeline_on()) return;

    for (std::size_t i = 0; i < times.size(); ++i) {
      if (!model.layers[i].per_inference) continue;
      network.layers[i].workload = timeline().new_guid();
      timeline().declare_workload(network.layers[i].workload, network.layers[i].guid, model.layers[i].backend);
    }
    const std::uint64_t thread = thread_of(network);
    const Guid inference = timeline().begin_inference(network.guid, nanoseconds(start), thread);
    for (std::size_t i = 0; i < times.size(); ++i) {
      const Guid execution =
          timeline().begin_execution(network.layers[i].workload, inference, nanoseconds(start), thread);
      timeline().end(execution, nanoseconds(start += times[i]), thread);
    }
    timeline().end(inference, nanoseconds(start), thread);
  }

  const Scenario& scenario_;
  std::uint64_t seed_;
  Schedule captures_;
  Schedule jobs_;
  std::vector<Network> networks_;
};

}  // namespace

std::unique_ptr<AgentCore> make_scenario_agent(const Scenario& scenario, std::size_t number) {
  return std::make_unique<ScenarioAgent>(scenario, number);
}

}  // namespace gatord::sim
