#ifndef NPU_MODEL_H
#define NPU_MODEL_H

/* A synthetic NPU with four cores, which stands in for the hardware of the two example drivers. */

/* NOLINTBEGIN(modernize-*,readability-identifier-naming): this is C too. */
#include <stdint.h>
#include <time.h>

enum { NPU_CORES = 4, NPU_TIMER_HERTZ = 19200000, NPU_CYCLES_IN_A_MS = 1000000 };

/* The registers start just below their wrap. */
static uint32_t npu_cycles[NPU_CORES] = {0xfff00000, 0xfff00000, 0xfff00000, 0xfff00000};

static inline uint32_t npu_read_cycles(uint32_t core) { return __atomic_load_n(&npu_cycles[core], __ATOMIC_RELAXED); }

/* A timer of 32 bits, whose zero has nothing to do with the host's. */
static inline uint32_t npu_read_timer(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (uint32_t)((uint64_t)now.tv_sec * NPU_TIMER_HERTZ + (uint64_t)now.tv_nsec * 12 / 625 + 123456789);
}

typedef struct npu_stamps {
  uint32_t start;
  uint32_t end;
} npu_stamps;

/* Runs a layer for exactly that long on each core, and gives its stamps. */
static inline npu_stamps npu_run_layer(uint32_t milliseconds) {
  const uint32_t start = npu_read_timer();
  const npu_stamps stamps = {start, start + milliseconds * (NPU_TIMER_HERTZ / 1000)};
  const struct timespec time = {0, (long)milliseconds * 1000000};
  nanosleep(&time, NULL);
  for (int core = 0; core < NPU_CORES; ++core)
    __atomic_fetch_add(&npu_cycles[core], milliseconds * NPU_CYCLES_IN_A_MS, __ATOMIC_RELAXED);
  return stamps;
}
/* NOLINTEND(modernize-*,readability-identifier-naming) */

#endif
