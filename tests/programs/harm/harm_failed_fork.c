/*
 * Makes a fork fail, then looks for a tracer that still waits for the child. Under one, even an
 * ignored signal interrupts epoll_wait. Start it as root.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>

#include "harm.h"

enum {
    NOBODY = 65534
};

static int tracer(void)
{
    char status[4096] = "";
    int fd = open("/proc/self/status", O_RDONLY);
    CHECK(read(fd, status, sizeof(status) - 1) > 0 && close(fd) == 0);
    return atoi((char *)keep(strstr(status, "TracerPid:")) + strlen("TracerPid:"));
}

int main(void)
{
    free(keep(malloc(16 << 20)));

    /* The limit does not bind root. */
    CHECK(setrlimit(RLIMIT_NPROC, &(struct rlimit){0, 0}) == 0);
    CHECK(setuid(NOBODY) == 0);
    CHECK(fork() < 0 && errno == EAGAIN);

    struct epoll_event event;
    signal(SIGALRM, SIG_IGN);
    ualarm(100 * 1000, 0);
    printf("epoll_wait: %d\n", epoll_wait(epoll_create1(0), &event, 1, 300));
    printf("tracer: %d\n", tracer());
    return 0;
}
