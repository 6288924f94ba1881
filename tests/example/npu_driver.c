#include <stdatomic.h>
#include <stdio.h>

#include <gatord/agent.h>

static uint64_t read_counter(void* jobs, uint32_t counter, uint32_t core) {
  (void)counter;
  (void)core;
  return atomic_load((atomic_ullong*)jobs);
}

int main(void) {
  atomic_ullong jobs = 0;
  const gatord_layer layers[] = {{"conv", "NpuAcc"}};
  gatord_client* client = gatord_create(NULL);
  if (gatord_add_counter(client, &(gatord_counter){.category = "Npu", .name = "Jobs done"}) < 0 ||
      gatord_start(client, read_counter, &jobs) < 0) {
    fprintf(stderr, "%s\n", gatord_error());
    return 1;
  }
  const int network = gatord_add_network(client, "classifier", layers, 1);
  for (int i = 0; i < 100; ++i) {
    gatord_inference* inference = gatord_begin_inference(client, network);
    gatord_begin_layer(inference, 0);
    ++jobs;
    gatord_end_inference(inference);
  }
  gatord_destroy(client);
  return 0;
}
