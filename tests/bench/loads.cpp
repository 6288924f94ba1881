#include "tests/bench/loads.hpp"

#include <map>
#include <numeric>
#include <random>

#include <fmt/format.h>

#include "gatord/protocol/annotate/messages.hpp"
#include "gatord/protocol/capture.hpp"

namespace gatord::bench {

Load captures(const std::vector<std::size_t>& backends, std::uint64_t bytes) {
  std::vector<std::uint64_t> sums(std::accumulate(backends.begin(), backends.end(), std::size_t{0}));
  Load load{synthetic::introduction(sums.size())};
  protocol::Writer out(load.block);
  std::mt19937 random(1);
  std::vector<protocol::Sample> samples;
  while (load.block.size() < 1U << 20) {
    protocol::Uid uid = 0;
    for (const std::size_t counters : backends) {
      samples.resize(counters);
      for (protocol::Sample& sample : samples) {
        sample = {uid, static_cast<std::uint32_t>(random())};
        sums[uid++] += sample.value;
      }
      ++load.items;
      encode_capture(out, load.items * 1000, samples);
    }
  }
  load.repeats = std::max<std::size_t>(bytes / load.block.size(), 1);
  load.items *= load.repeats;
  load.expectations = fmt::format("EXPECT captures == {}\n", load.items);
  for (std::size_t uid = 0; uid < sums.size(); ++uid)
    load.expectations += fmt::format("EXPECT counter c{} total == {}\n", uid, sums[uid] * load.repeats);
  return load;
}

Load shaped(Shape shape, std::uint64_t bytes) {
  constexpr std::size_t counters = 1000;
  std::mt19937 random(1);
  std::vector<protocol::Uid> uids(counters);
  std::iota(uids.begin(), uids.end(), 0);
  std::size_t list_count = 1;
  if (shape == Shape::lists_in_turn) list_count = 200;
  if (shape == Shape::random_lists) list_count = 16384;
  std::vector<std::vector<protocol::Sample>> lists(list_count);
  for (auto& list : lists) {
    for (std::size_t i = 0; i < 8; ++i) {
      std::swap(uids[i], uids[i + random() % (counters - i)]);
      list.push_back({uids[i]});
    }
  }
  Load load{synthetic::introduction(counters)};
  protocol::Writer out(load.block);
  std::map<protocol::Uid, std::uint64_t> sums;
  for (; load.block.size() < 1U << 20 || load.items % 2 != 0; ++load.items) {
    std::vector<protocol::Sample>& samples = lists[load.items % lists.size()];
    for (protocol::Sample& sample : samples) {
      sample.value = static_cast<std::uint32_t>(random());
      sums[sample.uid] += sample.value;
    }
    if (shape == Shape::per_job)
      encode_job_capture(out, load.items * 1000, {static_cast<protocol::JobPhase>(load.items % 2), load.items / 2},
                         samples);
    else
      encode_capture(out, load.items * 1000, samples);
  }
  load.repeats = std::max<std::size_t>(bytes / load.block.size(), 1);
  load.items *= load.repeats;
  load.expectations = fmt::format("EXPECT captures == {}\n", load.items);
  for (const auto& [uid, sum] : sums)
    load.expectations += fmt::format("EXPECT counter c{} total == {}\n", uid, sum * load.repeats);
  return load;
}

Load annotations(std::uint64_t bytes) {
  namespace annotate = protocol::annotate;
  constexpr std::size_t rounds = 8192;
  Load load{.annotates = true};
  encode(load.introduction, annotate::Greeting{.thread = 1, .process = 1});
  encode(load.introduction, annotate::Counter{.id = 1, .title = "Work", .name = "Items"});
  std::int64_t time = 945'726'811'225;
  for (std::size_t round = 0; round < rounds; ++round) {
    encode(load.block, annotate::Text{time += 170, 0, {}, "generate next token"});
    for (const char* step : {"attention", "feed forward"}) {
      encode(load.block, annotate::Text{time += 130, 1, {}, step});
      encode(load.block, annotate::Text{time += static_cast<std::int64_t>(2000 + round % 500), 1});
    }
    encode(load.block, annotate::Text{time += 110, 0});
    encode(load.block, annotate::Marker{time += 90, {}, "token done"});
    encode(load.block, annotate::CounterValue{time += 90, 0, 1, 300});
  }
  load.repeats = std::max<std::size_t>(bytes / load.block.size(), 1);
  load.items = 8 * rounds * load.repeats;
  load.expectations =
      fmt::format("EXPECT spans * count == {}\nEXPECT marker * count == {}\nEXPECT counter Items total == {}\n",
                  3 * rounds * load.repeats, rounds * load.repeats, 300 * rounds * load.repeats);
  return load;
}

Load timeline(std::uint64_t bytes) {
  constexpr std::size_t layer_count = 30;
  Load load{synthetic::introduction(0)};
  load.block.reserve(bytes + (64U << 10));
  protocol::TimelineBuilder builder;
  builder.send_declarations();
  builder.send_well_known_labels();
  const protocol::Guid network = builder.new_guid();
  builder.declare_network(network);
  builder.announce_load(network, 1, 1, 1);
  std::array<protocol::Guid, layer_count> layers{};
  std::array<protocol::Guid, layer_count> workloads{};
  const auto new_workload = [&](std::size_t i) {
    workloads.at(i) = builder.new_guid();
    builder.declare_workload(workloads.at(i), layers.at(i), "CpuRef");
  };
  for (std::size_t i = 0; i < layer_count; ++i) {
    layers.at(i) = builder.new_guid();
    builder.declare_layer(layers.at(i), network, fmt::format("layer{}", i));
    if (i > 0 && i + 1 < layer_count) new_workload(i);
  }
  builder.flush(load.introduction);

  std::mt19937 random(1);
  std::uint64_t time = 0;
  for (; load.block.size() < bytes; load.items += layer_count) {
    for (const std::size_t i : {std::size_t{0}, layer_count - 1}) {
      new_workload(i);
      builder.flush(load.block);
    }
    const protocol::Guid inference = builder.begin_inference(network, time, 1);
    for (const protocol::Guid workload : workloads) {
      const protocol::Guid execution = builder.begin_execution(workload, inference, time, 1);
      time += 5000 + random() % 50'000;
      builder.end(execution, time, 1);
    }
    builder.end(inference, time, 1);
    builder.flush(load.block);
  }
  load.expectations =
      fmt::format("EXPECT layer * executions == {}\nEXPECT inferences total == {}ns\n", load.items / layer_count, time);
  return load;
}

Load hundred_captures() {
  Load load{.introduction = synthetic::introduction(8), .expectations = "EXPECT counter c7 total == 700\n"};
  const std::vector<protocol::Sample> samples{{0, 0}, {1, 1}, {2, 2}, {3, 3}, {4, 4}, {5, 5}, {6, 6}, {7, 7}};
  protocol::Writer out(load.block);
  for (std::uint64_t time = 0; time < 100; ++time) encode_capture(out, time, samples);
  return load;
}

}  // namespace gatord::bench
