/* Finds sleeping threads through /proc, for when the BPF task iterator cannot be loaded. */
#pragma once

#include "capture/kernel/sleepers.h"

/*
 * Appends those of `tids` that are asleep. They have no kernel frames, cgroup or signal stack, and
 * of the registers only pc and sp. Even those need permission to trace the thread.
 */
void sleepers_from_proc(const pid_vector *tids, sleeper_vector *sleepers);
