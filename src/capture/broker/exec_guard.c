#include "capture/broker/exec_guard.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/membarrier.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/file.h"
#include "bpf/exec_hold.h"

_Static_assert(EXEC_HOLD_SIGNAL == SIGXCPU, "the signal has another number here");

struct exec_guard {
    const struct bpf_programs *programs;
    struct leases *leases;
    const struct peer *peer;
    struct ring_buffer *held_pids;
    int link_fd;
};

static bool is_held(const struct exec_guard *guard, int process_fd)
{
    uint32_t unused;
    return !bpf_map_lookup_elem(guard->programs->held_tasks_fd, &process_fd, &unused);
}

static void send_signal(int process_fd, int number)
{
    syscall(SYS_pidfd_send_signal, process_fd, number, NULL, 0);
}

/*
 * Returns the signal that a tracee has stopped for: 0 for none, and -1 if it has ended. The stop
 * is not consumed, so if the worker dies, the tracee still gets that signal.
 */
static int await_stop(pid_t pid)
{
    siginfo_t info = {0};
    if (TEMP_FAILURE_RETRY(waitid(P_PID, pid, &info, WSTOPPED | WEXITED | WNOWAIT | __WALL)))
        return -1;
    if (info.si_code == CLD_TRAPPED)
        return info.si_status >> 8 ? 0 : info.si_status;

    /* Its real parent hears of its end only after its tracer has. */
    waitid(P_PID, pid, &info, WEXITED | WNOHANG | __WALL);
    return -1;
}

/* The kernel hands out every pending signal before the first instruction runs. */
static bool run_to_fatal_signal(pid_t pid)
{
    for (int number; (number = await_stop(pid)) >= 0;) {
        if (number == EXEC_HOLD_SIGNAL)
            return true;
        ptrace(PTRACE_CONT, pid, 0, (long)(number == SIGSTOP ? 0 : number));
    }
    return false;
}

static void detach(pid_t pid, int number)
{
    if (ptrace(PTRACE_DETACH, pid, 0, (long)number))
        await_stop(pid);
}

/* The stop gives way to one of ptrace at once, which its parent does not see and nobody can end. */
static void release(struct exec_guard *guard, pid_t pid, int process_fd)
{
    if (ptrace(PTRACE_SEIZE, pid, 0, 0)) {
        AUTO_ERROR struct error *error = error_errno(errno, "cannot hold it with ptrace");
        peer_log(guard->peer, "killed pid %d, which gained privilege with uprobes in it: %s", pid,
                 error->message);
        send_signal(process_fd, SIGKILL);
        return;
    }
    if (!is_held(guard, process_fd)) {
        /* The pid has changed hands just now. */
        ptrace(PTRACE_INTERRUPT, pid, 0, 0);
        detach(pid, await_stop(pid));
        return;
    }

    bpf_map_delete_elem(guard->programs->held_tasks_fd, &process_fd);
    send_signal(process_fd, SIGCONT);
    if (!run_to_fatal_signal(pid))
        return;
    exec_guard_withdraw(guard, pid);
    peer_log(guard->peer, "took the uprobes out of pid %d, which gained privilege", pid);
    detach(pid, 0);
}

static int on_held(void *context, void *data, size_t size)
{
    (void)size;
    pid_t pid = *(const pid_t *)data;
    AUTO_CLOSE int process_fd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (process_fd >= 0 && is_held(context, process_fd))
        release(context, pid, process_fd);
    return 0;
}

struct error *exec_guard_open(const struct bpf_programs *programs, struct leases *leases,
                              const struct peer *peer, struct exec_guard **guard)
{
    struct exec_guard *opened = xmalloc(sizeof(*opened));
    *opened = (struct exec_guard){.programs = programs, .leases = leases, .peer = peer};
    opened->held_pids = ring_buffer__new(programs->held_pids_fd, on_held, opened, NULL);
    opened->link_fd =
        opened->held_pids ? bpf_raw_tracepoint_open("sched_process_exec", programs->exec_fd) : -1;
    if (opened->link_fd >= 0) {
        *guard = opened;
        return NULL;
    }

    struct error *error = error_errno(errno, "cannot watch for set-uid programs");
    ring_buffer__free(opened->held_pids);
    free(opened);
    return error;
}

void exec_guard_free(struct exec_guard *guard)
{
    if (!guard)
        return;
    /* The barrier waits for a run of the program that began before the link was closed. */
    file_close(&guard->link_fd);
    syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0, 0);
    exec_guard_serve(guard);
    ring_buffer__free(guard->held_pids);
    free(guard);
}

struct error *exec_guard_add(struct exec_guard *guard, pid_t pid)
{
    if (bpf_map_update_elem(guard->programs->probed_pids_fd, &pid, &(uint32_t){true}, BPF_ANY))
        return error_new("a client may probe at most %d processes at once", BPF_MAX_PROBED_PIDS);
    return NULL;
}

void exec_guard_withdraw(struct exec_guard *guard, pid_t pid)
{
    leases_end_uprobes(guard->leases, pid);
    bpf_map_delete_elem(guard->programs->probed_pids_fd, &pid);
}

int exec_guard_fd(const struct exec_guard *guard)
{
    return guard ? guard->programs->held_pids_fd : -1;
}

void exec_guard_serve(struct exec_guard *guard)
{
    if (guard)
        ring_buffer__consume(guard->held_pids);
}

void exec_guard_forget_ended(struct exec_guard *guard)
{
    if (!guard)
        return;

    int map_fd = guard->programs->probed_pids_fd;
    AUTO_VECTOR int_vector ended = {0};
    for (pid_t pid = 0; !bpf_map_get_next_key(map_fd, &pid, &pid);) {
        if (kill(pid, 0) && errno == ESRCH)
            vector_push(&ended, pid);
    }
    vector_for_each (pid, &ended)
        bpf_map_delete_elem(map_fd, pid);
}
