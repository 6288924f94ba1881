#include <atomic>
#include <chrono>
#include <string>
#include <thread>

#include <gatord/agent.hpp>

int main(int argc, char** argv) {
  using namespace std::chrono_literals;
  namespace agent = gatord::agent;
  std::atomic<std::uint64_t> jobs = 0;  // Before the client, which reads it until it is destroyed.

  agent::Client client;
  client.add_device("NPU", 2);
  const auto done = client.add_counter({.category = "Npu", .name = "Jobs done"});
  client.add_counter({.category = "Npu", .name = "Heat", .absolute = true, .device = "NPU", .per_core = true});
  client.start([&jobs, done](agent::CounterId counter, std::uint32_t core) -> std::uint64_t {
    return counter == done ? jobs.load() : 40 + core;  // A running total, or a level.
  });

  const auto network = client.add_network("classifier", {{"conv", "NpuAcc"}, {"softmax", "CpuRef"}});
  for (int i = argc > 1 ? std::stoi(argv[1]) : 100; i > 0; --i) {
    agent::Inference inference(client, network);
    inference.begin_layer(0);
    std::this_thread::sleep_for(8ms);
    inference.begin_layer(1);
    std::this_thread::sleep_for(2ms);
    ++jobs;
  }
}
