/* Walks a sleeping thread's runtime frames from outside, with the walkers that BPF uses. */
#pragma once

#include "capture/stack/functions.h"
#include "capture/stack/remote_memory.h"
#include "capture/stack/sample.h"

/* `seed` keeps the functions' keys apart from those of other walks. Release it with free(). */
struct remote_runtime *remote_runtime_new(struct remote_memory *memory, struct functions *functions,
                                          uint64_t seed);

/* The process must have a runtime, and be selected in `memory`. Valid until the next call. */
struct raw_runtime remote_runtime_walk(struct remote_runtime *walker, const struct process *process,
                                       uint64_t thread_pointer);
