/*
 * Lets a sleepable probe wait a moment for user space. BPF cannot sleep on an event, so it yields
 * the CPU in a loop. If hotwick is dead, stopped or starved, one wait times out, and no thread
 * waits again until hotwick's heartbeat is back.
 */
#pragma once

#include "bpf/probe/post.h"

enum {
    WAIT_MAX_SPINS = 1 << 23,
    SECCOMP_STRICT = 1,
};
#define WAIT_TIMEOUT_NS 250000000
#define SILENCE_NS 180000000
/* After the whole machine has stood still, hotwick gets this long to show that it runs. */
#define LEAST_PATIENCE_NS 15000000
/* A real-time thread yields to no ordinary one, so it may be the reason that hotwick is silent. */
#define REAL_TIME_PATIENCE_NS 2000000

struct wait {
    uint64_t start_ns;
    uint64_t deadline_ns;
    uint64_t sp;
    uint64_t backlog; /* in the ring; the least so far */
    uint64_t posted;  /* a question's state; 0 to wait for room in the ring */
    uint32_t slot;
    uint32_t is_real_time;
};

UNWIND_INLINE uint64_t wait_backlog(void)
{
    return bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA);
}

UNWIND_INLINE bool wait_has_room(void)
{
    return wait_backlog() < settings.ring_bytes / 2;
}

UNWIND_INLINE bool wait_is_futile(const struct bpf_waits *waits)
{
    return READ_ONCE(waits->heartbeat_ns) == READ_ONCE(waits->dead_heartbeat_ns);
}

/* This helper, unlike bpf_copy_from_user(), yields the CPU on a kernel without preemption. */
UNWIND_INLINE void wait_yield(uint64_t mapped_address)
{
    uint8_t byte;
    bpf_copy_from_user_task(&byte, sizeof(byte), (const void *)mapped_address,
                            bpf_get_current_task_btf(), 0);
}

static long wait_spin(__attribute__((unused)) uint32_t index, struct wait *wait)
{
    struct bpf_shared *state = only_value(&shared);
    if (!state)
        return 1;
    struct bpf_waits *waits = &state->waits;
    uint64_t slot = wait->slot;
    OPAQUE(slot);
    if (wait->posted ? READ_ONCE(waits->questions[slot % BPF_QUESTIONS].state) != wait->posted
                     : wait_has_room())
        return 1;

    uint64_t heartbeat_ns = READ_ONCE(waits->heartbeat_ns);
    uint64_t now_ns = bpf_ktime_get_ns();
    if (now_ns > heartbeat_ns + SILENCE_NS && now_ns > wait->start_ns + LEAST_PATIENCE_NS)
        waits->dead_heartbeat_ns = heartbeat_ns;
    uint64_t backlog = wait_backlog();
    if (wait->is_real_time && !wait->posted && backlog < wait->backlog) {
        wait->backlog = backlog;
        wait->deadline_ns = now_ns + REAL_TIME_PATIENCE_NS;
    }

    wait_yield(wait->sp);
    return now_ns > wait->deadline_ns || wait_is_futile(waits) ? 1 : 0;
}

/* `priority` is the real-time priority of the thread of hotwick that is waited for, or 0. */
UNWIND_INLINE struct wait wait_begin(uint64_t sp, uint32_t priority)
{
    const struct task_struct *task = bpf_get_current_task_btf();
    struct wait wait = {.start_ns = bpf_ktime_get_ns(),
                        .sp = sp,
                        .backlog = wait_backlog(),
                        .is_real_time = task->rt_priority && task->rt_priority >= priority};
    wait.deadline_ns =
        wait.start_ns + (wait.is_real_time ? REAL_TIME_PATIENCE_NS : WAIT_TIMEOUT_NS);
    return wait;
}

GLOBAL int wait_if_ring_is_full(uint64_t sp)
{
    struct bpf_shared *state = only_value(&shared);
    if (!state || wait_has_room() || state->waits.reader_is_stuck || wait_is_futile(&state->waits))
        return 0;

    struct wait wait = wait_begin(sp, 0);
    bpf_loop(WAIT_MAX_SPINS, wait_spin, &wait, 0);
    if (bpf_ktime_get_ns() > wait.deadline_ns)
        state->waits.reader_is_stuck = true;
    return 0;
}

/*
 * Slows a thread that outruns the reader, rather than lose its events. Every sender sets `woken`
 * long before the ring is full, so until then there is no need to ask the ring.
 */
UNWIND_INLINE void wait_for_room(uint64_t sp)
{
    const struct bpf_shared *state = only_value(&shared);
    if (state && READ_ONCE(state->woken))
        wait_if_ring_is_full(sp);
}

UNWIND_INLINE uint32_t wait_seccomp_filters(void)
{
    const struct task_struct *task = bpf_get_current_task_btf();
    uint32_t count = 0;
    if (!bpf_core_field_exists(task->seccomp.mode))
        return 0;
    bpf_core_read(&count, sizeof(count), &task->seccomp.filter_count);
    return task->seccomp.mode == SECCOMP_STRICT ? UINT32_MAX : count;
}

/*
 * Holds a thread that calls from the preloaded library until the follower has seen its question,
 * which takes some microseconds. The thread then waits for the answer in the library, asleep.
 */
UNWIND_INLINE void wait_for_answer(uint64_t sp, uint32_t ticket)
{
    struct bpf_shared *state = only_value(&shared);
    if (!state || wait_is_futile(&state->waits))
        return;
    uint64_t slot = 0;
    struct bpf_request *request = post_begin(state->waits.questions, BPF_QUESTIONS, &slot);
    if (!request)
        return;

    request->ticket = ticket;
    request->seccomp_filters = wait_seccomp_filters();
    struct wait wait = wait_begin(sp, state->waits.follower_priority);
    wait.slot = slot;
    uint64_t posted = wait.posted = post_send(request);
    bpf_loop(WAIT_MAX_SPINS, wait_spin, &wait, 0);
    post_end(request, posted);
}
