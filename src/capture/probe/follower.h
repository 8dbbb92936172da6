/*
 * Keeps probes on every file of every process of the target. A probe is tied to one process, so no
 * other is slowed; gates and holds see to it that new code and new children wait for theirs.
 */
#pragma once

#include "capture/probe/plan.h"
#include "capture/source.h"

struct follower;

/* As a source opens. A command is held at its exec. */
MUST_USE struct error *follower_open(const struct source_context *context,
                                     struct probe_planner planner, bool allows_missing,
                                     struct follower **follower);
/* Lets go of every thread, and takes the probes off. Takes NULL. */
void follower_free(struct follower *follower);

/* For a thread that waits at a gate, with the processes at that moment. Answer the gate next. */
void follower_on_gate(struct follower *follower, struct task_id task, uint64_t gate);

/* As a source's step. An error is a probe that failed. */
MUST_USE struct error *follower_step(struct follower *follower, uint64_t time_ns,
                                     struct source_state *state);

/* Whether a privileged or translated program was left to run without probes. */
bool follower_has_let_go(const struct follower *follower);

/* Whether the plan of any file so far passes `test`. */
bool follower_has_plan(const struct follower *follower,
                       bool (*test)(const struct probe_plan *plan));
