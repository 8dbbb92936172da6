/* Finds which threads are asleep, and where, without stopping or waking any. */
#pragma once

#include "bpf/event/sleeper.h"
#include "process/procfs.h"

typedef VECTOR(struct sleeper) sleeper_vector;

/* Appends those of `tids` that are asleep. It loads a BPF program of its own. */
MUST_USE struct error *sleepers_from_bpf(const pid_vector *tids, sleeper_vector *sleepers);

/* Whether it has slept ever since it was found. */
bool sleeper_is_unmoved(const struct sleeper *sleeper);
