#ifndef GATORD_AGENT_H
#define GATORD_AGENT_H

/* The C interface of gatord::agent. Each function is the one of that name in gatord/agent.hpp.
 * A text may be NULL for none. A function that fails gives NULL or -1, and gatord_error() then says why. */

/* NOLINTBEGIN(modernize-*,readability-identifier-naming): this is C. */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct gatord_client gatord_client;
typedef struct gatord_inference gatord_inference;
typedef struct gatord_job gatord_job;

/* A member that is 0 or NULL has its default. */
typedef struct gatord_options {
  const char* address;
  const char* process_name;
  const char* hardware_version;
  const char* software_version;
  uint32_t shortest_period_us;
  size_t queue_size;
  uint32_t stop_timeout_ms;
  uint32_t register_period_us;
} gatord_options;

typedef struct gatord_counter {
  const char* category;
  const char* name;
  const char* description;
  const char* units;
  int absolute;
  double multiplier; /* 0 stands for 1. */
  const char* device;
  int per_core;
  const char* set;
  unsigned width;
} gatord_counter;

typedef struct gatord_layer {
  const char* name;
  const char* backend;
} gatord_layer;

typedef struct gatord_device_clock {
  uint64_t (*read)(void* context);
  void* context;
  double hertz;
  unsigned width; /* 0 stands for 64. */
} gatord_device_clock;

typedef struct gatord_statistics {
  int connected;
  uint64_t connections;
  uint64_t captures_sent;
  uint64_t captures_dropped;
  uint64_t inferences_sent;
  uint64_t inferences_dropped;
  char last_error[256]; /* Empty if there was none. */
} gatord_statistics;

typedef uint64_t (*gatord_read_counter)(void* context, uint32_t counter, uint32_t core);

/* Of the last call that failed on this thread. */
const char* gatord_error(void);
uint64_t gatord_now_ns(void);

gatord_client* gatord_create(const gatord_options* options);
int gatord_add_device(gatord_client* client, const char* name, uint16_t cores);
int gatord_add_counter_set(gatord_client* client, const char* name, uint16_t count);
/* These three give the number of the counter or the network. */
int gatord_add_counter(gatord_client* client, const gatord_counter* counter);
int gatord_add_network(gatord_client* client, const char* name, const gatord_layer* layers, size_t count);
int gatord_add_device_network(gatord_client* client, const char* name, const gatord_layer* layers, size_t count,
                              const gatord_device_clock* clock);
int gatord_start(gatord_client* client, gatord_read_counter read, void* context);
gatord_statistics gatord_get_statistics(const gatord_client* client);
void gatord_stop(gatord_client* client);
/* Stops and frees it. */
void gatord_destroy(gatord_client* client);

/* The functions after this one do nothing with NULL, so its result needs no check. */
gatord_inference* gatord_begin_inference(gatord_client* client, int network);
void gatord_begin_layer(gatord_inference* inference, size_t layer);
void gatord_end_layer(gatord_inference* inference);
void gatord_add_layer(gatord_inference* inference, size_t layer, uint64_t start_ns, uint64_t end_ns);
void gatord_add_device_layer(gatord_inference* inference, size_t layer, uint64_t start_ticks, uint64_t end_ticks);
/* Ends and frees it. */
void gatord_end_inference(gatord_inference* inference);

/* Its result needs no check either. */
gatord_job* gatord_begin_job(gatord_client* client, uint64_t object_id);
/* Ends and frees it. */
void gatord_end_job(gatord_job* job);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*,readability-identifier-naming) */

#endif
