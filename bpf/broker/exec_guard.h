/*
 * Uprobes outlast an exec, and one in the middle of an instruction changes what the code does. So a
 * process that gains privilege by an exec is held until the broker has taken its probes out.
 *
 * A stop alone would not do, since the process's user can end it with SIGCONT. Behind the stop
 * waits a fatal signal, which only a privileged tracer can take back.
 */
#pragma once

#include "bpf/broker/exec_hold.h"
#include "bpf/broker/guard.h"

enum {
    SIGNAL_KILL = 9,
    SIGNAL_STOP = 19,
    SIGNAL_COUNT = 64,
    SIGNAL_UNKILLABLE = 0x40,      /* in a signal_struct's flags: the init of a pid namespace */
    TRACED_AS_BY_WORKER = 0x10001, /* in a task's `ptrace`: seized, with no options */
    ERROR_BUSY = -16,
    MAX_SEND_TRIES = 1 << 20,
    MAX_SEIZE_SPINS = 1 << 20,
    SEIZE_PATIENCE_NS = 10000000,
    HELD_PIDS_BYTES = 256 << 10,
};

struct signal_set {
    __u64 bits;
};

struct sigpending {
    struct signal_set signal;
} RELOCATED;

struct signal_struct___held {
    struct sigpending shared_pending;
    unsigned int flags;
} RELOCATED;

struct sigaction {
    void *sa_handler;
} RELOCATED;

struct k_sigaction {
    struct sigaction sa;
} RELOCATED;

struct sighand_struct {
    struct k_sigaction action[SIGNAL_COUNT];
} RELOCATED;

struct task_struct___held {
    unsigned int ptrace;
    struct signal_struct___held *signal;
    struct sighand_struct *sighand;
    struct signal_set blocked;
} RELOCATED;

/* The pids that have had the client's uprobes. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, BPF_MAX_PROBED_PIDS);
    __type(key, uint32_t);
    __type(value, uint32_t);
} probed_pids SEC(".maps");

/* Carries the pid of each held process to the broker. */
struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, HELD_PIDS_BYTES);
} held_pids SEC(".maps");

/* Marks a held task, so that the broker can tell it from a later one with the same pid. */
struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, uint32_t);
} held_tasks SEC(".maps");

struct sending {
    uint32_t signal;
    int result;
};

/* The kernel takes a thread's signals before its process's, so the stop comes first. */
static long exec_guard_try_send(__attribute__((unused)) uint32_t index, struct sending *sending)
{
    sending->result = sending->signal == SIGNAL_STOP ? bpf_send_signal_thread(SIGNAL_STOP)
                                                     : bpf_send_signal(sending->signal);
    return sending->result == ERROR_BUSY ? 0 : 1;
}

/* Newer kernels send from an interrupt, and refuse a second signal until the first is pending. */
UNWIND_INLINE bool exec_guard_send(uint32_t signal)
{
    struct sending sending = {.signal = signal, .result = ERROR_BUSY};
    bpf_loop(MAX_SEND_TRIES, exec_guard_try_send, &sending, 0);
    return !sending.result;
}

UNWIND_INLINE uint64_t exec_guard_pending_signals(void)
{
    const struct task_struct___held *task = (const void *)bpf_get_current_task();
    const struct signal_struct___held *signals = BPF_CORE_READ(task, signal);
    return READ_AS(uint64_t, signals->shared_pending.signal);
}

/* The compiler relocates only a constant index, so this one is scaled by hand. */
UNWIND_INLINE bool exec_guard_has_default_action(const struct sighand_struct *handlers, int index)
{
    const struct k_sigaction *action =
        (const void *)handlers->action + (uint64_t)index * bpf_core_type_size(struct k_sigaction);
    return !READ_AS(uint64_t, action->sa.sa_handler);
}

/*
 * Returns a signal that would kill the process, or 0 if there is none. Signals of one number merge,
 * so one that is pending already, perhaps from another client's program, is of no use.
 */
UNWIND_INLINE uint32_t exec_guard_choose_signal(void)
{
    const struct task_struct___held *task = (const void *)bpf_get_current_task();
    const struct signal_struct___held *signals = BPF_CORE_READ(task, signal);

    /* Another connection's worker may have seized it already. Other tracers could drop signals. */
    uint32_t tracing = READ_AS(uint32_t, task->ptrace);
    if (READ_AS(uint32_t, signals->flags) & SIGNAL_UNKILLABLE ||
        (tracing && tracing != TRACED_AS_BY_WORKER))
        return 0;

    const struct sighand_struct *handlers = BPF_CORE_READ(task, sighand);
    uint64_t usable =
        EXEC_HOLD_SIGNALS & ~READ_AS(uint64_t, task->blocked) & ~exec_guard_pending_signals();
    for (int bit = EXEC_HOLD_LAST_SIGNAL - 1; bit >= 0; bit--) {
        if (usable >> bit & 1 && exec_guard_has_default_action(handlers, bit))
            return bit + 1;
    }
    return 0;
}

/*
 * Stops the process behind a fatal signal, and tells the broker. In this order, the process cannot
 * run on, whichever step fails. Sending succeeds even if the kernel drops the signal, so this
 * checks that it is pending.
 */
UNWIND_INLINE bool exec_guard_hold(uint32_t pid)
{
    uint32_t signal = exec_guard_choose_signal();
    return signal && exec_guard_send(signal) && exec_guard_send(SIGNAL_STOP) &&
           exec_guard_pending_signals() >> (signal - 1) & 1 &&
           bpf_task_storage_get(&held_tasks, bpf_get_current_task_btf(), NULL,
                                BPF_LOCAL_STORAGE_GET_F_CREATE) &&
           !bpf_ringbuf_output(&held_pids, &pid, sizeof(pid), BPF_RB_FORCE_WAKEUP);
}

static long exec_guard_await_worker(__attribute__((unused)) uint32_t index, uint64_t *deadline_ns)
{
    const struct task_struct___held *task = (const void *)bpf_get_current_task();
    return READ_AS(uint32_t, task->ptrace) || bpf_ktime_get_ns() > *deadline_ns ? 1 : 0;
}

UNWIND_INLINE void exec_guard_check(void)
{
    const struct cred *ids = guard_credentials();
    if (!guard_has_real_uid(ids) || guard_has_only_clients_rights(ids))
        return;
    uint32_t pid = guard_pid();
    if (!bpf_map_lookup_elem(&probed_pids, &pid))
        return;
    if (!exec_guard_hold(pid)) {
        exec_guard_send(SIGNAL_KILL);
        return;
    }

    /* If the worker seizes it first, it never stops in a way that its parent can see. */
    uint64_t deadline_ns = bpf_ktime_get_ns() + SEIZE_PATIENCE_NS;
    bpf_loop(MAX_SEIZE_SPINS, exec_guard_await_worker, &deadline_ns, 0);
}
