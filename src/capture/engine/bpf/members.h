/*
 * Keeps the BPF bitmap of the target's pids. kprobes and tracepoints fire for the whole machine,
 * and filter their hits by it.
 */
#pragma once

#include "capture/kernel/bpf_program.h"
#include "capture/target/target.h"
#include "process/processes.h"

struct members {
    struct process_listener listener;
    struct bpf_shared *shared;
    const struct target *target;
};

enum bpf_membership members_rule(const struct target *target);
/* Keeps the bitmap in step with `processes`, for as long as that lives. */
void members_init(struct members *members, struct bpf_shared *shared, const struct target *target,
                  struct processes *processes);
