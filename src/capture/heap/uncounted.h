/*
 * Notices a process whose memory grows far past what the ledger has counted for it. Such memory
 * comes from a runtime's own heap, a pool, or an allocator that has no probes.
 */
#pragma once

#include "base/warnings.h"
#include "capture/heap/ledger.h"
#include "process/processes.h"

struct uncounted_finding {
    pid_t pid;
    char name[THREAD_NAME_SIZE];
    uint64_t growth_bytes;
    uint64_t counted_bytes;
};

/* Set the first two fields, and leave the rest zero. Times are the monotonic clock's. */
struct uncounted {
    const struct ledger *ledger;
    uint64_t sample_bytes;

    uint64_t next_look_ns;
    struct table readings; /* by a process's serial */
    struct uncounted_finding largest;
};

void uncounted_deinit(struct uncounted *uncounted);

/* Reads the processes' sizes, a few times a second. All events up to `time_ns` are known. */
void uncounted_look(struct uncounted *uncounted, const struct processes *processes,
                    uint64_t time_ns);
/* For an exit or an exec, before the ledger forgets the process. */
void uncounted_on_end(struct uncounted *uncounted, const struct process *process,
                      enum process_event event, uint64_t time_ns);
/* Warns of the process with the most uncounted memory, if that is much. */
void uncounted_finish(struct uncounted *uncounted, const struct processes *processes,
                      uint64_t time_ns, bool with_mappings, struct warnings *warnings);
