/* One uprobe. Its numbers are also part of the broker's protocol. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The BPF program that a probe runs. */
enum probe_program {
    /* Attached in this order, so that no call is seen to begin but not to end. */
    PROBE_HEAP_RETURN, /* a return probe */
    PROBE_HEAP,        /* the cookie is a union allocator_call */
    PROBE_HIT,         /* the cookie is an event's index */
    PROBE_QUESTION,    /* on the preloaded library's marker for questions */
    PROBE_PROGRAM_COUNT,
};

struct probe {
    enum probe_program program;
    uint64_t offset;           /* in the file */
    uint64_t semaphore_offset; /* or 0 */
    uint64_t cookie;
    size_t outcome; /* the index of the symbol that it serves, + 1; or 0 */
};
