/*
 * The figures that `hotwick top` keeps for each event: of the latest slices, and since the start.
 */
#pragma once

#include "analysis/live/sum.h"

struct live_event {
    char *name; /* this and the metric are printable */
    char *metric;
    VECTOR(struct live_sum) slices; /* those in the window, oldest first */
    struct live_sum whole;
};

/* Set the first member and leave the rest zero. Its memory is bounded. */
struct live_history {
    uint64_t window_ns;

    VECTOR(struct live_event) events;
    bool has_cpu;
};

void live_history_deinit(struct live_history *history);

/* Takes in the next slice of a recording, whose stacks it rewrites as a report does. */
MUST_USE struct error *live_history_add(struct live_history *history, struct profile *slice);
/* Fills an empty history with the same figures. */
void live_history_copy(struct live_history *copy, const struct live_history *history);
/* Adds the event's window, or else all of it, to `sum`. */
void live_event_sum(const struct live_event *event, bool since_start, struct live_sum *sum);
