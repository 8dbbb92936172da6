/* Tells the kernel which processes have a language runtime, and how to walk it. */
#pragma once

#include "capture/kernel/bpf_program.h"
#include "process/processes.h"

/* Makes the kernel's entry for `pid` match what `processes` knows of it. */
void runtimes_share(struct bpf_shared *shared, struct intern *layouts,
                    const struct processes *processes, pid_t pid);
