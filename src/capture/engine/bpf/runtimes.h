/* Tells the kernel which processes have language runtimes, and how to walk them. */
#pragma once

#include "capture/kernel/bpf_program.h"
#include "process/processes.h"

/*
 * Makes the kernel's entries for `pid` match what `processes` knows of it.
 * `layouts` numbers the distinct layouts that the kernel has.
 */
void runtimes_share(struct bpf_shared *shared, struct intern *layouts,
                    const struct processes *processes, pid_t pid);
