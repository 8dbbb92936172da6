#include "capture/probe/keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/file.h"
#include "preload/abi.h"

/* Each gets its number, and all others are closed. */
static bool arrange_descriptors(int channel_fd, int library_fd, int board_fd)
{
    int fds[] = {channel_fd, library_fd, board_fd};
    const int places[] = {STDIN_FILENO, PRELOAD_KEEPER_FD, PRELOAD_KEEPER_FD + 1};
    const int first_free = PRELOAD_KEEPER_FD + 2;
    for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
        fds[i] = fds[i] < first_free ? fcntl(fds[i], F_DUPFD, first_free) : fds[i];
    for (size_t i = 0; i < ARRAY_SIZE(fds); i++) {
        if (dup2(fds[i], places[i]) < 0)
            return false;
    }
    return !close_range(STDOUT_FILENO, PRELOAD_KEEPER_FD - 1, 0) &&
           !close_range(first_free, UINT32_MAX, 0);
}

/* A process may open the descriptors only of one that has its ids and no more capabilities. */
static bool drop_privilege(const struct keeper *keeper)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    bool is_other = keeper->user != geteuid() || keeper->group != getegid();
    return !(is_other && setgroups(0, NULL)) &&
           !setresgid(keeper->group, keeper->group, keeper->group) &&
           !setresuid(keeper->user, keeper->user, keeper->user) &&
           !syscall(SYS_capset, &header, none) && !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
}

static _Noreturn void keep(const struct keeper *keeper, int channel_fd, int library_fd,
                           int board_fd)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);

    char go;
    if (setsid() > 0 && !chdir("/") && arrange_descriptors(channel_fd, library_fd, board_fd) &&
        read(STDIN_FILENO, &go, 1) == 1 && drop_privilege(keeper))
        fexecve(PRELOAD_KEEPER_FD, (char *[]){"hotwick-keeper", NULL}, (char *[]){NULL});
    _exit(0);
}

struct error *keeper_fork(struct keeper *keeper, int library_fd, int board_fd)
{
    int channel[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, channel))
        return error_errno(errno, "cannot start a process of uid %u", keeper->user);
    AUTO_CLOSE int ours = channel[0];
    AUTO_CLOSE int theirs = channel[1];

    pid_t pid = fork();
    if (pid < 0)
        return error_errno(errno, "cannot start a process of uid %u", keeper->user);
    if (!pid)
        keep(keeper, theirs, library_fd, board_fd);
    keeper->pid = pid;
    keeper->channel_fd = file_take(&ours);
    return NULL;
}

/* Its user may stop it as soon as it has that user's ids. */
struct error *keeper_release(struct keeper *keeper)
{
    const struct timeval patience = {.tv_sec = 5};
    setsockopt(keeper->channel_fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
    char byte = 0;
    if (send(keeper->channel_fd, &byte, 1, MSG_NOSIGNAL) == 1 &&
        TEMP_FAILURE_RETRY(recv(keeper->channel_fd, &byte, 1, 0)) == 1)
        return NULL;
    keeper_deinit(keeper, false);
    return error_new("cannot execute it as uid %u", keeper->user);
}

void keeper_deinit(struct keeper *keeper, bool is_needed)
{
    if (!keeper->pid)
        return;
    if (!is_needed && !waitpid(keeper->pid, NULL, WNOHANG) && !kill(keeper->pid, SIGKILL))
        waitpid(keeper->pid, NULL, 0);
    file_close(&keeper->channel_fd);
    keeper->pid = 0;
}
