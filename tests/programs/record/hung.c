/*
 * Blocks a thread in each of several ways, prints "ready", and ends with its input. It aborts if a
 * wait is interrupted.
 */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "spin.h"

enum {
    DEPTH = 900,
    SIGNAL_STACK_BYTES = 64 << 10,
    BIG_FRAME_BYTES = 300 << 10
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int pipe_fds[2];

FRAME static void read_pipe(void)
{
    char byte;
    if (read(pipe_fds[0], &byte, 1))
        abort();
}

FRAME static void take_mutex(void)
{
    pthread_mutex_lock(&mutex);
    abort();
}

/* Any stop of the thread, such as a debugger's, makes this call fail. */
FRAME static void poll_nothing(void)
{
    epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, -1);
    abort();
}

FRAME static void descend(int depth)
{
    if (depth > 1)
        descend(depth - 1);
    else
        read_pipe();
    NO_TAIL_CALL();
}

FRAME static void go_deep(void)
{
    descend(DEPTH);
    NO_TAIL_CALL();
}

/* Only the frame pointer leads out of this frame. */
FRAME static void big_frame(void)
{
    volatile size_t size = BIG_FRAME_BYTES;
    char *block = alloca(size);
    read_pipe();
    __asm__ volatile("" : : "r"(block) : "memory");
}

FRAME static void handler(int number)
{
    (void)number;
    read_pipe();
    NO_TAIL_CALL();
}

FRAME static void interrupted(void)
{
    sigaltstack(&(stack_t){.ss_sp = malloc(SIGNAL_STACK_BYTES), .ss_size = SIGNAL_STACK_BYTES},
                NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    NO_TAIL_CALL();
}

struct way {
    const char *name;
    void (*block)(void);
};

FRAME static void *run(void *argument)
{
    const struct way *way = argument;
    pthread_setname_np(pthread_self(), way->name);
    way->block();
    return NULL;
}

FRAME static void await_input(void)
{
    char byte;
    if (read(STDIN_FILENO, &byte, 1) < 0)
        abort();
}

int main(void)
{
    static struct way ways[] = {{"pipe", read_pipe},     {"mutex", take_mutex},
                                {"epoll", poll_nothing}, {"deep", go_deep},
                                {"big", big_frame},      {"signal", interrupted}};
    pthread_mutex_lock(&mutex);
    if (pipe(pipe_fds))
        abort();
    for (size_t i = 0; i < sizeof(ways) / sizeof(*ways); i++)
        pthread_create(&(pthread_t){0}, NULL, run, &ways[i]);

    dprintf(STDOUT_FILENO, "ready\n");
    await_input();
    return 0;
}
