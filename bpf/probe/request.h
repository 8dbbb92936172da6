/* What the programs and user space share when a thread of the target waits for hotwick. */
#pragma once

#include <stdint.h>

enum {
    BPF_QUESTIONS = 256,
    BPF_REPAIRS = 64,
    BPF_FILTER_SLOTS = 1 << 16,
    BPF_DOORBELL_RECORD_BYTES = 16, /* with its header */
    BPF_REPAIR_TIMEOUT_NS = 1000000000,
    BPF_REPAIR_SPIN_NS = 50000000, /* of CPU time, for a thread that cannot sleep while it waits */
};

/*
 * The low bits of a request's `state`. The other bits hold the time of posting, which tells the
 * request from earlier ones in its slot.
 */
enum bpf_request_phase {
    BPF_REQUEST_FREE,
    BPF_REQUEST_FILLING,
    BPF_REQUEST_POSTED,
    BPF_REQUEST_SERVED,   /* the thread frees the slot */
    BPF_REQUEST_ORPHANED, /* the thread has gone on, so whoever serves it frees the slot */
    BPF_REQUEST_PHASE_MASK = 7,
};

/* A part of a probed file, at an address where its breakpoints must not stay. */
struct bpf_file_range {
    uint64_t file_size; /* which is how the programs tell files apart; 0 for no range */
    uint64_t address;
    uint64_t length;
    uint64_t offset;
    uint32_t is_moved_code; /* or else it is mapped as data */
    uint32_t is_elsewhere;  /* the code has been copied away, and may be copied back unseen */
};

struct bpf_request {
    uint64_t state;
    uint32_t pid;
    uint32_t tid;
    union {
        struct { /* for a question from the preloaded library */
            uint32_t ticket;
            uint32_t seccomp_filters; /* as in struct task_status */
        };
        struct bpf_file_range range;
    };
};

struct bpf_waits {
    /* The follower's threads set these. A thread waits only while the heartbeat is fresh. */
    uint64_t heartbeat_ns;
    uint32_t follower_priority; /* real-time, or 0 */
    uint32_t page_bytes;
    uint64_t dead_heartbeat_ns; /* a heartbeat that went stale; nobody waits until the next */
    uint32_t reader_is_stuck; /* a wait for room in the ring timed out, and no read has followed */
    uint32_t guardian_is_stuck; /* a wait for a repair timed out, and none has followed */
    uint32_t cpu_count;         /* how many CPUs the guardian may use */
    uint32_t spinning_threads;  /* how many threads wait for a repair */
    uint32_t missed_repairs;    /* how often a thread may have run on before its repair */
    uint32_t traced_pid; /* one that a debugger is attaching to, until the follower has seen it */

    struct bpf_request questions[BPF_QUESTIONS];
    struct bpf_request repairs[BPF_REPAIRS];

    /* Not 0 if a process with this pid, or a file of this size, may have probes. */
    uint16_t probed_pids[BPF_FILTER_SLOTS];
    uint8_t probed_sizes[BPF_FILTER_SLOTS];
};

static inline uint64_t bpf_size_slot(uint64_t file_size)
{
    return file_size * UINT64_C(0x9e3779b97f4a7c15) >> 48;
}
