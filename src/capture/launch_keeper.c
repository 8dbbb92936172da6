#include "capture/launch_keeper.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/file.h"

static bool close_all_but(unsigned low, unsigned high)
{
    return (!low || !close_range(0, low - 1, 0)) &&
           (high == low + 1 || !close_range(low + 1, high - 1, 0)) &&
           !close_range(high + 1, UINT32_MAX, 0);
}

static _Noreturn void keep(struct keeper *keeper, const struct account *account, int fd,
                           int channel_fd)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);

    /* From here on the user may take this process over, so it must hold nothing else. */
    char *name = keeper->proc_name;
    if (close_all_but(MIN(fd, channel_fd), MAX(fd, channel_fd)) && !chdir("/") &&
        readlink("/proc/self", name, sizeof(keeper->proc_name) - 1) > 0 &&
        !account_become(account) && send(channel_fd, name, strlen(name), MSG_NOSIGNAL) > 0 &&
        !prctl(PR_SET_DUMPABLE, 1) && !shutdown(channel_fd, SHUT_WR))
        recv(channel_fd, name, 1, 0);
    _exit(0);
}

struct error *keeper_start(struct keeper *keeper, const struct account *account, int fd)
{
    int channel[2];
    *keeper = (struct keeper){0};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, channel))
        return error_errno(errno, "cannot start a process of user %s", account->name);
    AUTO_CLOSE int ours = channel[0];
    AUTO_CLOSE int theirs = channel[1];

    pid_t pid = fork();
    if (pid < 0)
        return error_errno(errno, "cannot start a process of user %s", account->name);
    if (!pid)
        keep(keeper, account, fd, theirs);

    file_close(&theirs);
    keeper->pid = pid;
    keeper->channel_fd = file_take(&ours);
    char end;
    if (recv(keeper->channel_fd, keeper->proc_name, sizeof(keeper->proc_name) - 1, 0) > 0 &&
        !recv(keeper->channel_fd, &end, 1, 0))
        return NULL;
    keeper_deinit(keeper);
    return error_new("cannot start a process of user %s", account->name);
}

void keeper_deinit(struct keeper *keeper)
{
    if (!keeper->pid)
        return;

    /* Its user may have stopped it, so there is no waiting for it to end by itself. */
    if (!waitpid(keeper->pid, NULL, WNOHANG) && !kill(keeper->pid, SIGKILL))
        waitpid(keeper->pid, NULL, 0);
    file_close(&keeper->channel_fd);
    *keeper = (struct keeper){0};
}
