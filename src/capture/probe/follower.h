/*
 * Keeps probes on every file of every process of the target. A probe is tied to one process, so no
 * other is slowed; gates and holds see to it that new code and new children wait for theirs.
 */
#pragma once

#include "capture/bpf/program.h"
#include "capture/probe/files.h"
#include "capture/target.h"
#include "process/processes.h"

struct follower_options {
    const struct target *target;
    const struct bpf_programs *programs;
    struct processes *processes;
    struct profile *profile;
    struct warnings *warnings;
    struct probe_planner planner;
    bool allows_missing;
    int epoll_fd;
};

struct follower;

/* Before `processes` knows of any. A command is held at its exec. */
MUST_USE struct error *follower_open(const struct follower_options *options,
                                     struct follower **follower);
/* Lets go of every thread, and takes the probes off. Takes NULL. */
void follower_free(struct follower *follower);

/* For a thread that waits at a gate, with `processes` at that moment. It is to be answered next. */
void follower_on_gate(struct follower *follower, struct task_id task, uint64_t gate);

/* `processes` has seen all up to `time_ns`. An error is a probe that failed. */
MUST_USE struct error *follower_step(struct follower *follower, uint64_t time_ns);
/* Whether a thread waits for the next step, and whether any probes are still to be attached. */
bool follower_is_awaited(const struct follower *follower);
bool follower_is_busy(const struct follower *follower);

/* How often code ran before it had its probes. */
uint64_t follower_missed(const struct follower *follower);

/* Whether a privileged program was left to run without probes. */
bool follower_has_let_go(const struct follower *follower);

/* Whether the plan of any file so far passes `test`. */
bool follower_has_plan(const struct follower *follower,
                       bool (*test)(const struct probe_plan *plan));
