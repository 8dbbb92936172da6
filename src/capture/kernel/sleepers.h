/* Two ways to find which threads are asleep, and where. Neither stops or wakes a thread. */
#pragma once

#include "bpf/event/sleeper.h"
#include "process/procfs.h"

typedef VECTOR(struct sleeper) sleeper_vector;

/* Appends those of `tids` that are asleep. It loads a BPF program of its own. */
MUST_USE struct error *sleepers_from_bpf(const pid_vector *tids, sleeper_vector *sleepers);

/*
 * The same, with no kernel frames, cgroup or signal stack, and of the registers only pc and sp.
 * Even those take the right to trace the thread.
 */
void sleepers_from_proc(const pid_vector *tids, sleeper_vector *sleepers);

/* Whether it has slept ever since it was found. */
bool sleeper_is_unmoved(const struct sleeper *sleeper);
