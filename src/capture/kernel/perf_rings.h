/* One perf ring for each CPU, the events that write into them, and their records in time order. */
#pragma once

#include "base/cursor.h"
#include "capture/kernel/perf_event.h"

struct perf_ring {
    int cpu;
    int fd;
    struct perf_event_mmap_page *page;
    const uint8_t *data;
    uint64_t tail;
    uint64_t given_back; /* the tail that the kernel knows */
    /*
     * The first and the last head position at which the ring was found full, among unread records.
     */
    uint64_t first_full;
    uint64_t last_full;
    uint64_t head;         /* as of perf_rings_refresh() */
    uint64_t next_time_ns; /* of the record at `tail` */
};

struct perf_rings_options {
    size_t max_bytes; /* for each CPU; halved down to `min_bytes` until the kernel allows it */
    size_t min_bytes;
    size_t record_bytes; /* of the largest record, for `precedes_loss`; 0 to do without */
    bool wake_at_once;   /* else when a ring is a quarter full */
    /*
     * The events are per CPU, so an offline CPU gets its ring only with its first event. Otherwise
     * every present CPU gets one now, since a thread may come to run on any.
     */
    bool is_for_cpus;
    int epoll_fd;
    struct kernel_access *access; /* see access.h */
};

struct perf_rings {
    struct perf_rings_options options;
    VECTOR(struct perf_ring) rings;
    size_t ring_bytes;
    int_vector owners;
    int_vector events;
    VECTOR(struct perf_ring *) ready;
    struct perf_ring *current; /* its record is the one handed out last */
    uint8_t *unwrapped;
};

struct perf_record {
    uint32_t type;
    uint16_t misc;
    /* The ring was full after it. The kernel tells of a loss only with the next record, if any. */
    bool precedes_loss;
    int cpu;
    uint64_t time_ns;
    struct cursor body; /* after the header; valid until the next call */
};

MUST_USE struct error *perf_rings_init(struct perf_rings *rings,
                                       const struct perf_rings_options *options);
void perf_rings_deinit(struct perf_rings *rings);

/*
 * Opens the event on each CPU of the scope, and has it write into these rings. TID, TIME and ID are
 * added to its sample_type, and must come first in a sample.
 */
MUST_USE struct error *perf_rings_attach(struct perf_rings *rings,
                                         struct perf_event_attr *attribute,
                                         const struct perf_scope *scope);

/* Takes note of what the kernel has written by now. */
void perf_rings_refresh(struct perf_rings *rings);
/* The oldest of those records, unless it is later than `until_ns`. */
bool perf_rings_next(struct perf_rings *rings, uint64_t until_ns, struct perf_record *record);
