/*
 * Hands a request to user space through a slot in shared memory, so that it does not queue behind
 * the samples in the ring.
 */
#pragma once

#include "bpf/task.h"

/*
 * A ring that only wakes the threads and processes that serve requests. Nobody reads its records.
 */
struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 1 << 16);
} doorbell SEC(".maps");

enum {
    POST_TRIES = 8
};

/* Takes one of `count` slots, and writes the thread's ids there. NULL if none is free. */
UNWIND_INLINE struct bpf_request *post_begin(struct bpf_request *slots, uint64_t count,
                                             uint64_t *slot)
{
    struct bpf_sample_record who;
    task_identify(bpf_get_current_task_btf(), &who);
    for (uint64_t i = 0; i < POST_TRIES; i++) {
        uint64_t index = who.tid + i;
        OPAQUE(index);
        struct bpf_request *request = &slots[index % count];
        if (!__sync_val_compare_and_swap(&request->state, BPF_REQUEST_FREE, BPF_REQUEST_FILLING)) {
            *slot = index;
            request->pid = who.identity.pid;
            request->tid = who.tid;
            return request;
        }
    }
    return NULL;
}

/* Publishes the request. Returns the value that its `state` keeps until it is served. */
UNWIND_INLINE uint64_t post_send(struct bpf_request *request)
{
    uint64_t posted = (bpf_ktime_get_ns() & ~(uint64_t)BPF_REQUEST_PHASE_MASK) | BPF_REQUEST_POSTED;
    __sync_lock_test_and_set(&request->state, posted);
    bpf_ringbuf_output(&doorbell, &posted, sizeof(posted), BPF_RB_FORCE_WAKEUP);
    return posted;
}

/* Ends the wait, and returns whether the request was served. If not, its server frees the slot. */
UNWIND_INLINE bool post_end(struct bpf_request *request, uint64_t posted)
{
    uint64_t orphaned = posted - BPF_REQUEST_POSTED + BPF_REQUEST_ORPHANED;
    if (__sync_val_compare_and_swap(&request->state, posted, orphaned) == posted)
        return false;
    __sync_lock_test_and_set(&request->state, BPF_REQUEST_FREE);
    return true;
}
