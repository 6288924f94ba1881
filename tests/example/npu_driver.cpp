#include <atomic>
#include <string>

#include <gatord/agent.hpp>

// The hardware.
#include "npu_model.h"

int main(int argc, char** argv) {
  namespace agent = gatord::agent;
  std::atomic<std::uint64_t> jobs = 0;  // Before the client, which reads it until it is destroyed.

  agent::Client client;
  client.add_device("NPU", NPU_CORES);
  const auto done = client.add_counter({.category = "Npu", .name = "Jobs done"});
  client.add_counter({.category = "Npu", .name = "Cycles", .device = "NPU", .per_core = true, .width = 32});
  client.start([&jobs, done](agent::CounterId counter, std::uint32_t core) -> std::uint64_t {
    return counter == done ? jobs.load() : npu_read_cycles(core);
  });

  const auto network = client.add_network("classifier", {{"conv", "NpuAcc"}, {"softmax", "NpuAcc"}},
                                          {.read = npu_read_timer, .hertz = NPU_TIMER_HERTZ, .width = 32});
  for (int i = argc > 1 ? std::stoi(argv[1]) : 100; i > 0; --i) {
    const agent::Job job(client, 1);
    agent::Inference inference(client, network);
    const npu_stamps conv = npu_run_layer(8);
    const npu_stamps softmax = npu_run_layer(2);
    inference.add_device_layer(0, conv.start, conv.end);
    inference.add_device_layer(1, softmax.start, softmax.end);
    ++jobs;
  }
}
