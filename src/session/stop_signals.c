#include "session/stop_signals.h"

#include <errno.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

struct error *stop_signals_open(int *fd)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGQUIT);

    /* Under nohup, a hang-up should go on meaning nothing. */
    struct sigaction hang_up;
    if (!sigaction(SIGHUP, NULL, &hang_up) && hang_up.sa_handler != SIG_IGN)
        sigaddset(&signals, SIGHUP);

    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    *fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    return *fd < 0 ? error_errno(errno, "cannot watch for signals") : NULL;
}

bool stop_signals_take(int fd, pid_t command)
{
    bool any = false;
    for (struct signalfd_siginfo info; read(fd, &info, sizeof(info)) == sizeof(info); any = true) {
        /* The terminal signals the command itself, and a command's own signal needs no echo. */
        if (command && info.ssi_code != SI_KERNEL && (pid_t)info.ssi_pid != command &&
            (pid_t)info.ssi_pid != getpid())
            kill(command, (int)info.ssi_signo);
    }
    return any;
}

void stop_signals_hurry(void)
{
    raise(SIGTERM);
}
