/*
 * Uprobes outlast an exec, and one in the middle of an instruction changes what the code does. So a
 * process that gains privilege by an exec is held until the broker has taken its probes out.
 *
 * A stop alone would not do, since the process's user can end it with SIGCONT. Behind the stop
 * waits a fatal signal, which only a privileged tracer can take back.
 */
#pragma once

#include "bpf/exec_hold.h"
#include "bpf/guard.h"

enum {
    SIGNAL_KILL = 9,
    SIGNAL_STOP = 19,
    SIGNAL_COUNT = 64,
    SIGNAL_UNKILLABLE = 0x40, /* in a signal_struct's flags: the init of a pid namespace */
    ERROR_BUSY = -16,
    MAX_SEND_TRIES = 1 << 20,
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

/* Wakes the broker with a pid. */
struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, HELD_PIDS_BYTES);
} held_pids SEC(".maps");

/* Tells the held task from a later one with its pid. */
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

/* If the signal is pending already, it may be another connection's, which would take back both. */
UNWIND_INLINE bool exec_guard_can_hold(void)
{
    const struct task_struct___held *task = (const void *)bpf_get_current_task();
    const struct signal_struct___held *signals = BPF_CORE_READ(task, signal);
    const struct sighand_struct *handlers = BPF_CORE_READ(task, sighand);
    uint64_t unusable =
        READ_AS(uint64_t, task->blocked) | READ_AS(uint64_t, signals->shared_pending.signal);

    return !(unusable >> (EXEC_HOLD_SIGNAL - 1) & 1) &&
           !READ_AS(uint64_t, handlers->action[EXEC_HOLD_SIGNAL - 1].sa.sa_handler) &&
           !(READ_AS(uint32_t, signals->flags) & SIGNAL_UNKILLABLE) &&
           !READ_AS(uint32_t, task->ptrace);
}

/* In this order, the process cannot run whichever step fails. */
UNWIND_INLINE bool exec_guard_hold(uint32_t pid)
{
    return exec_guard_can_hold() && exec_guard_send(EXEC_HOLD_SIGNAL) &&
           exec_guard_send(SIGNAL_STOP) &&
           bpf_task_storage_get(&held_tasks, bpf_get_current_task_btf(), NULL,
                                BPF_LOCAL_STORAGE_GET_F_CREATE) &&
           !bpf_ringbuf_output(&held_pids, &pid, sizeof(pid), BPF_RB_FORCE_WAKEUP);
}

UNWIND_INLINE void exec_guard_check(void)
{
    const struct cred *ids = guard_credentials();
    if (!guard_has_real_uid(ids) || guard_has_only_clients_rights(ids))
        return;
    uint32_t pid = guard_pid();
    if (bpf_map_lookup_elem(&probed_pids, &pid) && !exec_guard_hold(pid))
        exec_guard_send(SIGNAL_KILL);
}
