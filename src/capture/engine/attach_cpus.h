/*
 * Keeps events on every online CPU. The kernel ends a CPU's events when it goes offline, also for a
 * suspend, and does not bring them back. Events on threads need none of this.
 */
#pragma once

#include "base/warnings.h"
#include "capture/kernel/perf_event.h"

/*
 * A CPU's *witness* is a dummy event whose enabled time stops growing when the CPU goes offline.
 * That reveals a CPU which went and came back between two checks.
 */
struct attached_cpu {
    int number;
    perf_event_log events; /* the first is the witness; none while the CPU is offline */
    uint64_t enabled_ns;   /* the witness's, when it was last read */
    uint64_t read_ns;
};

struct cpu_attacher {
    void *context;
    /* Opens disabled events on `scope->cpu`. ENODEV means that it is offline. */
    struct error *(*attach)(void *context, struct perf_scope *scope);
    struct perf_scope scope;
};

/* All zeros is empty. */
struct attached_cpus {
    struct cpu_attacher attacher;
    VECTOR(struct attached_cpu) list;
    int_vector witnesses;
    size_t next_to_read;
    uint64_t listed_ns;
};

MUST_USE struct error *attached_cpus_init(struct attached_cpus *cpus,
                                          const struct cpu_attacher *attacher);
/* The attacher's events stay open. */
void attached_cpus_deinit(struct attached_cpus *cpus);

/*
 * Opens and enables events on the CPUs that have come online. Returns the total nanoseconds that
 * those CPUs may have run without events.
 */
uint64_t attached_cpus_update(struct attached_cpus *cpus, struct warnings *warnings);
