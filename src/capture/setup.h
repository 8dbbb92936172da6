/* Turns the wanted events into a profile's series, an engine's counters, and sources. */
#pragma once

#include "capture/engine/source.h"
#include "capture/event/event.h"

struct event_setup {
    const event_list *events;
    uint32_t frequency_hz;
    uint64_t period; /* -c, or 0 */
    bool allows_missing;
    const struct speller *speller;
    const struct kernel_access *access; /* if it is lent, counters cannot be tried beforehand */
    struct warnings *warnings;
};

MUST_USE struct error *events_set_up(const struct event_setup *setup, struct profile *profile,
                                     counter_list *counters, source_list *sources);
/*
 * Undoes the set-up of the last event, before anything is attached. It must be `offcpu`, no other
 * event may count off-CPU time, and `sources` must have been empty before events_set_up().
 */
void events_take_back_offcpu(struct profile *profile, counter_list *counters, source_list *sources);
