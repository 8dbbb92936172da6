/* Takes the stacks of threads that were already blocked when the recording began. */
#pragma once

#include "capture/engine/source.h"

struct blocked_options {
    const struct source_context *context;
    const pid_vector *tids;
    uint32_t series;  /* for each struct raw_sample */
    uint64_t time_ns; /* likewise */
    bool want_user;
    bool want_kernel;
    bool want_runtimes;
};

/*
 * A source that takes a few stacks after each drain. It must be finished before the off-CPU source,
 * which receives its samples.
 */
struct event_source *blocked_new(void);

/*
 * Returns at once. The collector's blocked_new() source then calls collector_add() once for each of
 * the threads that is asleep, with `is_snapshot` set, and with kernel, native and runtime frames as
 * a sample has them. It borrows `context` and `tids` until it finishes. No thread is stopped or
 * woken. What cannot be had is a warning, or a marked stack.
 */
void blocked_collect(const struct blocked_options *options);
