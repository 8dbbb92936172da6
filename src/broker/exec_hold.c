#include "broker/exec_hold.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bpf/broker/exec_hold.h"
#include "process/procfs.h"

enum {
    SEIZE_STEP_MS = 1,
    MAX_REFUSALS = 1000,
};

static bool has_signal(uint64_t set, int number)
{
    return set >> (number - 1) & 1;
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

static void detach(pid_t pid, int number)
{
    if (ptrace(PTRACE_DETACH, pid, 0, (long)number))
        await_stop(pid);
}

static bool is_in_tracing_stop(pid_t pid)
{
    AUTO_BUFFER struct buffer contents = {0};
    return strstr(procfs_text(pid, "status", &contents), "\nState:\tt");
}

/* The kernel gives the same refusal while another worker has it, which may be for many seconds. */
struct error *exec_hold_seize(pid_t pid, int process_fd)
{
    for (int refusals = 0; ptrace(PTRACE_SEIZE, pid, 0, 0); refusals += !is_in_tracing_stop(pid)) {
        int code = errno;
        if (poll(&(struct pollfd){process_fd, POLLIN, 0}, 1, SEIZE_STEP_MS) > 0)
            code = ESRCH;
        if (code != EPERM || refusals == MAX_REFUSALS)
            return error_errno(code, "cannot hold it with ptrace");
    }
    return NULL;
}

void exec_hold_leave(pid_t pid)
{
    ptrace(PTRACE_INTERRUPT, pid, 0, 0);
    detach(pid, await_stop(pid));
}

/* The same signal from a user is meant to end the process. */
static bool is_hold_signal(const siginfo_t *info)
{
    return has_signal(EXEC_HOLD_SIGNALS, info->si_signo) && info->si_code == SI_KERNEL;
}

/*
 * The stop gives way to one of ptrace at once, which its parent does not see and nobody can end.
 * The kernel hands out every pending signal before the first instruction runs.
 */
bool exec_hold_reach_signal(pid_t pid, int process_fd)
{
    send_signal(process_fd, SIGCONT);
    for (int number; (number = await_stop(pid)) >= 0;) {
        siginfo_t info;
        if (number && !ptrace(PTRACE_GETSIGINFO, pid, 0, &info) && is_hold_signal(&info))
            return true;
        ptrace(PTRACE_CONT, pid, 0, (long)(number == SIGSTOP ? 0 : number));
    }
    return false;
}

static bool has_another_hold(pid_t pid)
{
    uint64_t blocked = 0;
    ptrace(PTRACE_GETSIGMASK, pid, sizeof(blocked), &blocked);

    struct __ptrace_peeksiginfo_args place = {.flags = PTRACE_PEEKSIGINFO_SHARED, .nr = 1};
    for (siginfo_t info; ptrace(PTRACE_PEEKSIGINFO, pid, &place, &info) == 1; place.off++) {
        if (is_hold_signal(&info) && !has_signal(blocked, info.si_signo))
            return true;
    }
    return false;
}

void exec_hold_release(pid_t pid)
{
    detach(pid, has_another_hold(pid) ? SIGSTOP : 0);
}

void exec_hold_kill(pid_t pid, int process_fd)
{
    send_signal(process_fd, SIGKILL);
    await_stop(pid);
}
