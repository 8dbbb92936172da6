#include "broker/exec_guard.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/membarrier.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "broker/exec_hold.h"
#include "broker/ownership.h"
#include "broker/protocol.h"
#include "process/procfs.h"

struct exec_guard {
    const struct bpf_programs *programs;
    struct leases *leases;
    const struct peer *peer;
    struct ring_buffer *held_pids;
    int link_fd;
    struct table semaphores; /* every file offset that the client has given as one */
};

static bool is_held(const struct exec_guard *guard, int process_fd)
{
    uint32_t unused;
    return !bpf_map_lookup_elem(guard->programs->held_tasks_fd, &process_fd, &unused);
}

/*
 * The kernel adds to a semaphore as it maps the program and its loader, and does not always take
 * that back. A file cannot be told by its inode, which overlayfs hides, so the offset decides.
 */
static struct error *check_semaphores(const struct exec_guard *guard, pid_t pid)
{
    if (!guard->semaphores.count)
        return NULL;
    AUTO_BUFFER struct buffer contents = {0};
    char *rest = procfs_text(pid, "maps", &contents);
    if (!*rest)
        return error_new("cannot read its mappings");

    for (const char *line; (line = strsep(&rest, "\n"));) {
        uint64_t start, end, offset, inode;
        if (sscanf(line, "%lx-%lx %*cw%*s %lx %*s %lu", &start, &end, &offset, &inode) != 4 ||
            !inode)
            continue;
        table_for_each (entry, &guard->semaphores) {
            if (entry->key - offset < end - start)
                return error_new("a probe's semaphore may have changed its data");
        }
    }
    return NULL;
}

static struct error *release(struct exec_guard *guard, pid_t pid, int process_fd)
{
    TRY(exec_hold_seize(pid, process_fd));
    if (!is_held(guard, process_fd)) {
        /* The pid has changed hands just now. */
        exec_hold_leave(pid);
        return NULL;
    }

    if (!exec_hold_reach_signal(pid, process_fd))
        return NULL;
    /* No sooner: another connection's program cannot mark a task while a mark is being deleted. */
    bpf_map_delete_elem(guard->programs->held_tasks_fd, &process_fd);
    TRY(check_semaphores(guard, pid));
    leases_end_uprobes(guard->leases, pid);
    bpf_map_delete_elem(guard->programs->probed_pids_fd, &pid);
    peer_log(guard->peer, "took the uprobes out of pid %d, which gained privilege", pid);
    exec_hold_release(pid);
    return NULL;
}

static int on_held(void *context, void *data, size_t size)
{
    (void)size;
    pid_t pid = *(const pid_t *)data;
    AUTO_CLOSE int process_fd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (process_fd < 0 || !is_held(context, process_fd))
        return 0;

    struct exec_guard *guard = context;
    AUTO_ERROR struct error *error = release(guard, pid, process_fd);
    if (error && error->code != ESRCH) {
        peer_log(guard->peer, "killed pid %d, which gained privilege with uprobes in it: %s", pid,
                 error->message);
        exec_hold_kill(pid, process_fd);
    }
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
    table_deinit(&guard->semaphores);
    free(guard);
}

struct error *exec_guard_add(struct exec_guard *guard, pid_t pid, const probe_vector *probes)
{
    vector_for_each (probe, probes) {
        if (guard->semaphores.count >= BROKER_MAX_UPROBES)
            return error_new("a client may use at most %d semaphores", BROKER_MAX_UPROBES);
        if (probe->semaphore_offset)
            table_set(&guard->semaphores, probe->semaphore_offset, true);
    }
    if (bpf_map_update_elem(guard->programs->probed_pids_fd, &pid, &(uint32_t){true}, BPF_ANY))
        return error_new("a client may probe at most %d processes at once", BPF_MAX_PROBED_PIDS);
    return NULL;
}

/*
 * For a process that has no probes any more. If it is in an exec, it has its new ids before its new
 * mappings, so one that is still the client's has no semaphore's trace in a privileged program.
 */
static bool strike_off(struct exec_guard *guard, pid_t pid)
{
    if (guard->semaphores.count) {
        AUTO_CLOSE int task_fd = -1;
        AUTO_ERROR struct error *error =
            ownership_pin(pid, &task_fd) ?: ownership_check(task_fd, &guard->peer->ids);
        if (error && error->code != ESRCH)
            return false;
    }
    bpf_map_delete_elem(guard->programs->probed_pids_fd, &pid);
    return true;
}

void exec_guard_withdraw(struct exec_guard *guard, pid_t pid)
{
    leases_end_uprobes(guard->leases, pid);
    strike_off(guard, pid);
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

static pid_vector list_probed(const struct exec_guard *guard)
{
    pid_vector pids = {0};
    for (pid_t pid = 0;
         guard && !bpf_map_get_next_key(guard->programs->probed_pids_fd, &pid, &pid);)
        vector_push(&pids, pid);
    return pids;
}

void exec_guard_forget_ended(struct exec_guard *guard)
{
    AUTO_VECTOR pid_vector pids = list_probed(guard);
    vector_for_each (pid, &pids) {
        if (kill(*pid, 0) && errno == ESRCH)
            bpf_map_delete_elem(guard->programs->probed_pids_fd, pid);
    }
}

bool exec_guard_wind_down(struct exec_guard *guard)
{
    exec_guard_serve(guard);
    AUTO_VECTOR pid_vector pids = list_probed(guard);
    bool is_done = true;
    vector_for_each (pid, &pids)
        is_done &= strike_off(guard, *pid);
    return is_done;
}
