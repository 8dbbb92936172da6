#include "capture/probe/holds.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

enum {
    POLL_US = 500,
    SYSCALL_STOP = SIGTRAP | 0x80, /* which is no signal, so none is sent if hotwick dies in it */
};
#define PATIENCE_NS NS_PER_SECOND

#define OPTIONS                                                                            \
    (PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | \
     PTRACE_O_TRACESYSGOOD)

static void forget(struct holds *holds, size_t index)
{
    holds->list.items[index] = holds->list.items[--holds->list.count];
}

void holds_release(struct holds *holds, size_t index)
{
    /* If it was killed in its stop, it is still hotwick's until it has been waited for. */
    struct hold *hold = &holds->list.items[index];
    hold->stopped_ns = 0;
    if (!ptrace(PTRACE_DETACH, hold->task.tid, 0, 0))
        forget(holds, index);
}

void holds_resume(struct hold *hold)
{
    *hold = (struct hold){.task = hold->task};
    ptrace(PTRACE_SYSCALL, hold->task.tid, 0, 0);
}

static struct hold *find(const struct holds *holds, pid_t tid)
{
    vector_for_each (hold, &holds->list) {
        if (hold->task.tid == tid)
            return hold;
    }
    return NULL;
}

struct error *holds_add(struct holds *holds, struct task_id task, enum hold_until until)
{
    if (!find(holds, task.tid)) {
        if (ptrace(PTRACE_SEIZE, task.tid, 0, OPTIONS))
            return error_errno(errno, "cannot hold pid %d with ptrace", task.pid);
        vector_push(&holds->list, (struct hold){.task = task});
    }
    if (until == HOLD_NOW)
        ptrace(PTRACE_INTERRUPT, task.tid, 0, 0);
    return NULL;
}

void holds_mark(struct holds *holds, pid_t tid, enum bpf_gate gate)
{
    struct hold *hold = find(holds, tid);
    if (hold)
        hold->exec_gate = gate;
}

static void add_child(struct holds *holds, pid_t tid)
{
    struct task_status status;
    AUTO_ERROR struct error *gone = procfs_status(tid, &status);
    vector_push(&holds->list, (struct hold){.task = {gone ? tid : status.pid, tid}});
    if (!gone && status.pid == tid)
        table_set(&holds->born, tid, true);
}

/* A thread that stayed traced would have its waits cut short by every signal that it ignores. */
static void on_exec_call(struct holds *holds, size_t index)
{
    pid_t tid = holds->list.items[index].task.tid;
    struct __ptrace_syscall_info call = {0};
    ptrace(PTRACE_GET_SYSCALL_INFO, tid, sizeof(call), &call);
    if (call.op == PTRACE_SYSCALL_INFO_EXIT && call.exit.is_error)
        holds_release(holds, index);
    else
        ptrace(PTRACE_SYSCALL, tid, 0, 0);
}

static void on_stop(struct holds *holds, size_t index, int status)
{
    struct hold *hold = &holds->list.items[index];
    int event = status >> 8;

    /* After an exec that changed a thread's id, ptrace refuses it until the stop is consumed. */
    if (event == PTRACE_EVENT_EXEC)
        waitid(P_PID, hold->task.tid, &(siginfo_t){0}, WSTOPPED | WNOHANG | __WALL);

    unsigned long message = 0;
    ptrace(PTRACE_GETEVENTMSG, hold->task.tid, 0, &message);

    if (status == SYSCALL_STOP) {
        on_exec_call(holds, index);
    } else if (!event) {
        /* A signal came first. The thread takes it, and is waited for further. */
        ptrace(PTRACE_CONT, hold->task.tid, 0, (long)status);
    } else if (event == PTRACE_EVENT_EXEC ||
               (event == PTRACE_EVENT_STOP && (status & 0xff) == SIGTRAP)) {
        hold->stopped_ns = clock_now_ns();
        if (event == PTRACE_EVENT_EXEC)
            hold->exec_gate = 0;
        hold->has_new_leader = event == PTRACE_EVENT_EXEC && (pid_t)message != hold->task.pid;
    } else {
        /* It has made its child, or job control has stopped it. */
        holds_release(holds, index);
        if (event != PTRACE_EVENT_STOP)
            add_child(holds, (pid_t)message);
    }
}

static int peek(pid_t tid, siginfo_t *info)
{
    *info = (siginfo_t){0};
    return waitid(P_PID, tid, info, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL);
}

static void update(struct holds *holds, size_t index)
{
    struct task_id *task = &holds->list.items[index].task;
    siginfo_t info;
    int result = peek(task->tid, &info);
    if (result && task->tid != task->pid) {
        /* In exec, a thread takes over its process's id. */
        task->tid = task->pid;
        result = peek(task->tid, &info);
    }

    if (!result && info.si_code == CLD_TRAPPED) {
        on_stop(holds, index, info.si_status);
    } else if (result || info.si_pid) {
        /* Its real parent hears of its end only after its tracer has. */
        if (!result && task->tid != holds->command)
            waitid(P_PID, task->tid, &info, WEXITED | WNOHANG | __WALL);
        forget(holds, index);
    }
}

void holds_update(struct holds *holds)
{
    /* From the end, since entries are removed; then once more for the children that were added. */
    for (int round = 0; round < 2; round++) {
        for (size_t i = holds->list.count; i-- > 0;) {
            if (!holds->list.items[i].stopped_ns)
                update(holds, i);
        }
    }
}

void holds_deinit(struct holds *holds)
{
    vector_for_each (hold, &holds->list)
        ptrace(PTRACE_INTERRUPT, hold->task.tid, 0, 0);

    /* Only a stopped thread can be detached. */
    for (uint64_t end_ns = clock_now_ns() + PATIENCE_NS;
         holds->list.count && clock_now_ns() < end_ns; usleep(POLL_US)) {
        holds_update(holds);
        for (size_t i = holds->list.count; i-- > 0;) {
            if (holds->list.items[i].stopped_ns)
                holds_release(holds, i);
        }
    }
    vector_deinit(&holds->list);
    table_deinit(&holds->born);
}
