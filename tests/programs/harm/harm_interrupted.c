/*
 * One thread waits in epoll_wait, while another forks, spawns and loads libraries. No signal has a
 * handler, so nothing can interrupt the wait, unless a tracer stops a thread or sees a signal.
 */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include "harm.h"

static int done_fd;
static int interruptions;

static void *wait_until_done(void *unused)
{
    struct epoll_event event = {.events = EPOLLIN};
    int epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    CHECK(epoll_ctl(epoll_fd, EPOLL_CTL_ADD, done_fd, &event) == 0);
    while (epoll_wait(epoll_fd, &event, 1, -1) < 0) {
        CHECK(errno == EINTR);
        interruptions++;
    }
    return unused;
}

/*
 * posix_spawn blocks signals for a moment. A SIGCHLD that came then would go to the other thread,
 * and interrupt it even unprofiled. So this child lives until its pipe is closed.
 */
static void spawn_and_reap(void)
{
    int ends[2];
    pid_t child;
    posix_spawn_file_actions_t actions;
    CHECK(pipe2(ends, O_CLOEXEC) == 0);
    CHECK(posix_spawn_file_actions_init(&actions) == 0);
    CHECK(posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO) == 0);
    CHECK(posix_spawn(&child, "/bin/cat", &actions, NULL, (char *[]){"cat", NULL}, environ) == 0);
    posix_spawn_file_actions_destroy(&actions);
    CHECK(close(ends[0]) == 0 && close(ends[1]) == 0);
    reap(child);
}

int main(void)
{
    pthread_t waiter;
    done_fd = eventfd(0, EFD_CLOEXEC);
    CHECK(pthread_create(&waiter, NULL, wait_until_done, NULL) == 0);

    for (int round = 0; round < 10; round++) {
        /* Children are reaped late, so that they end during the next fork or dlopen. */
        for (int i = 0; i < 8; i++)
            fork_child();
        load_library();
        for (int status; wait(&status) > 0;)
            CHECK(status == 0);

        spawn_and_reap();
        free(keep(malloc(1 << 20)));
    }

    CHECK(eventfd_write(done_fd, 1) == 0);
    CHECK(pthread_join(waiter, NULL) == 0);
    printf("interruptions: %d\n", interruptions);
    return 0;
}
