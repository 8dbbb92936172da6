/*
 * Keeps probes on every file of every process of the target. A probe is tied to one process, so no
 * other is slowed. A process with the preloaded library waits for its probes. Any other gets them
 * as soon as hotwick hears of it, and what it may have run by then counts as a gap.
 */
#pragma once

#include "capture/engine/source.h"
#include "capture/probe/plan.h"

struct follower;

struct follower_options {
    struct probe_planner planner;
    bool allows_missing;
    /* Files that are likely to need probes. A process gets those before it maps the file. */
    const char *const *expected_paths;
    size_t expected_count;
};

/*
 * An event source calls these from its own open, start and step. An error from the step is a probe
 * that failed.
 */
MUST_USE struct error *follower_open(const struct source_context *context,
                                     const struct follower_options *options,
                                     struct follower **follower);
void follower_start(struct follower *follower);
MUST_USE struct error *follower_step(struct follower *follower, struct source_state *state);

/* Takes the probes off, and enters the last outcomes and gaps in the profile. */
MUST_USE struct error *follower_finish(struct follower *follower);
/* Takes NULL. */
void follower_free(struct follower *follower);

/* Whether a process was left to run without probes, since they would have harmed it. */
bool follower_has_let_go(const struct follower *follower);

/* Whether the plan of any file that the target has mapped so far passes `test`. */
bool follower_has_plan(struct follower *follower,
                       bool (*test)(const void *context, const struct probe_plan *plan),
                       const void *context);
