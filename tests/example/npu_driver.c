#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include <gatord/agent.h>

// The hardware.
#include "npu_model.h"

static uint64_t read_counter(void* jobs, uint32_t counter, uint32_t core) {
  return counter == 0 ? atomic_load((atomic_ullong*)jobs) : npu_read_cycles(core);
}

static uint64_t read_timer(void* context) {
  (void)context;
  return npu_read_timer();
}

int main(int argc, char** argv) {
  atomic_ullong jobs = 0;
  const gatord_counter done = {.category = "Npu", .name = "Jobs done"};
  const gatord_counter cycles = {.category = "Npu", .name = "Cycles", .device = "NPU", .per_core = 1, .width = 32};
  gatord_client* client = gatord_create(NULL);
  if (gatord_add_device(client, "NPU", NPU_CORES) < 0 || gatord_add_counter(client, &done) < 0 ||
      gatord_add_counter(client, &cycles) < 0 || gatord_start(client, read_counter, &jobs) < 0) {
    fprintf(stderr, "%s\n", gatord_error());
    return 1;
  }

  const gatord_layer layers[] = {{"conv", "NpuAcc"}, {"softmax", "NpuAcc"}};
  const gatord_device_clock timer = {.read = read_timer, .hertz = NPU_TIMER_HERTZ, .width = 32};
  const int network = gatord_add_device_network(client, "classifier", layers, 2, &timer);
  for (long i = argc > 1 ? strtol(argv[1], NULL, 10) : 100; i > 0; --i) {
    gatord_job* job = gatord_begin_job(client, 1);
    gatord_inference* inference = gatord_begin_inference(client, network);
    const npu_stamps conv = npu_run_layer(8);
    const npu_stamps softmax = npu_run_layer(2);
    gatord_add_device_layer(inference, 0, conv.start, conv.end);
    gatord_add_device_layer(inference, 1, softmax.start, softmax.end);
    ++jobs;
    gatord_end_inference(inference);
    gatord_end_job(job);
  }
  gatord_stop(client);
  const gatord_statistics statistics = gatord_get_statistics(client);
  if (statistics.last_error[0] != 0) fprintf(stderr, "%s\n", statistics.last_error);
  gatord_destroy(client);
  return 0;
}
