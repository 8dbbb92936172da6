/* Tells kprobes and tracepoints, which fire for the whole machine, whose hits are wanted. */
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
/* Follows `processes` for as long as they live. */
void members_init(struct members *members, struct bpf_shared *shared, const struct target *target,
                  struct processes *processes);
