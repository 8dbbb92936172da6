/*
 * Lets a sleepable probe wait a moment for the host, by spinning: BPF cannot sleep on an event. A
 * host that is dead or slow is not waited for.
 */
#pragma once

#include <asm/unistd.h>

#include "bpf/sample.h"

enum {
    WAIT_MAX_SPINS = 1 << 23,
    FUTEX_OWNER_DIED_BIT = 0x40000000
};
/* In `reader_is_stuck`, until the host reads again. 1 only says that the ring stayed full. */
enum {
    READER_MISSED_A_GATE = 2
};
#define GATE_TIMEOUT_NS 2000000000
#define ROOM_TIMEOUT_NS 250000000

struct wait {
    uint64_t deadline_ns;
    uint64_t sp;
    uint32_t ticket; /* a gate's; 0 to wait for room in the ring */
    uint32_t is_over;
};

UNWIND_INLINE bool wait_has_room(void)
{
    return bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) < settings.ring_bytes / 2;
}

static long wait_spin(__attribute__((unused)) uint32_t index, struct wait *wait)
{
    const struct bpf_shared *state = only_value(&shared);
    if (!state)
        return 1;

    wait->is_over =
        READ_ONCE(state->nobody_waits) ||
        (wait->ticket ? READ_ONCE(state->gate_answers[wait->ticket % BPF_GATES]) == wait->ticket
                      : wait_has_room());
    if (wait->is_over || READ_ONCE(state->reader_lock[0]) & FUTEX_OWNER_DIED_BIT)
        return 1;

    /* This helper, unlike bpf_copy_from_user(), yields the CPU on a kernel without preemption. */
    uint8_t byte;
    bpf_copy_from_user_task(&byte, sizeof(byte), (const void *)wait->sp, bpf_get_current_task_btf(),
                            0);
    return bpf_ktime_get_ns() > wait->deadline_ns ? 1 : 0;
}

GLOBAL int wait_if_ring_is_full(uint64_t sp)
{
    struct bpf_shared *state = only_value(&shared);
    if (!state || wait_has_room() || state->reader_is_stuck)
        return 0;

    struct wait wait = {.deadline_ns = bpf_ktime_get_ns() + ROOM_TIMEOUT_NS, .sp = sp};
    bpf_loop(WAIT_MAX_SPINS, wait_spin, &wait, 0);
    state->reader_is_stuck = !wait.is_over;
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

UNWIND_INLINE bool wait_is_asked_for_exec(void)
{
    const struct registers *registers = (const void *)bpf_task_pt_regs(bpf_get_current_task_btf());
    uint32_t number = 0;
    bpf_probe_read_kernel(&number, sizeof(number), registers_first_argument(registers));
    return number == __NR_execve || number == __NR_execveat;
}

/*
 * Keeps a thread that is about to get new code or a new child until the host has had its say. That
 * is a fraction of a millisecond: any real waiting is done in a ptrace stop, which holds no locks.
 */
UNWIND_INLINE void wait_at_gate(uint64_t sp, uint64_t gate)
{
    struct bpf_shared *state = only_value(&shared);
    if (!state || (gate == BPF_GATE_SYSCALL && !wait_is_asked_for_exec()))
        return;

    struct bpf_sample_record record = {
        .record = {.kind = BPF_RECORD_GATE}, .time_ns = bpf_ktime_get_ns(), .value = gate};
    struct wait wait = {.deadline_ns = record.time_ns + GATE_TIMEOUT_NS,
                        .sp = sp,
                        .ticket = __sync_fetch_and_add(&state->gate_tickets, 1) | 1U << 31};
    record.source = wait.ticket;
    task_identify(bpf_get_current_task_btf(), &record);

    /* A host that is stopped holds the target up once, and not at every gate. */
    if (!bpf_ringbuf_output(&ring, &record, sizeof(record), BPF_RB_FORCE_WAKEUP) &&
        READ_ONCE(state->reader_is_stuck) != READER_MISSED_A_GATE) {
        bpf_loop(WAIT_MAX_SPINS, wait_spin, &wait, 0);
        memory_barrier();
        if (!wait.is_over)
            state->reader_is_stuck = READER_MISSED_A_GATE;
    }

    /* Answering its own ticket tells the host that the thread has gone on. */
    if (!wait.is_over) {
        state->gate_answers[wait.ticket % BPF_GATES] = wait.ticket;
        __sync_fetch_and_add(&state->missed_gates, 1);
    }
}
