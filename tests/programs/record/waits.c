/* waits SCENARIO: waits for known times. Each step prints its name and the microseconds it took. */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

enum {
    SLEEP_MS = 300,
    WORK_MS = 200
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int pipe_fds[2];

INLINE int64_t now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

#define TIMED(statement)                                       \
    do {                                                       \
        int64_t start_us = now_us();                           \
        statement;                                             \
        dprintf(1, "%s %ld\n", __func__, now_us() - start_us); \
    } while (0)

FRAME static void nap(void)
{
    TIMED(usleep(SLEEP_MS * 1000));
}

FRAME static void work(void)
{
    TIMED(spin_ms(WORK_MS));
}

FRAME static void *rival(void *unused)
{
    TIMED(spin_ms(WORK_MS));
    return unused;
}

FRAME static void *take_mutex(void *unused)
{
    TIMED(pthread_mutex_lock(&mutex));
    return unused;
}

FRAME static void *read_pipe(void *unused)
{
    char byte;
    TIMED(if (read(pipe_fds[0], &byte, 1) != 1) abort());
    return unused;
}

FRAME static void contend(void)
{
    pthread_t threads[2];
    pthread_mutex_lock(&mutex);
    if (pipe(pipe_fds) || pthread_create(&threads[0], NULL, take_mutex, NULL) ||
        pthread_create(&threads[1], NULL, read_pipe, NULL))
        abort();

    usleep(SLEEP_MS * 1000);
    pthread_mutex_unlock(&mutex);
    usleep(SLEEP_MS * 1000 / 2);
    if (write(pipe_fds[1], "", 1) != 1)
        abort();
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
}

FRAME static void share_one_cpu(void)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(sched_getcpu(), &cpus);
    pthread_t thread;
    if (sched_setaffinity(0, sizeof(cpus), &cpus) || pthread_create(&thread, NULL, rival, NULL))
        abort();
    work();
    pthread_join(thread, NULL);
    nap();
    NO_TAIL_CALL();
}

FRAME static void await_child(void)
{
    if (!fork()) {
        nap();
        _exit(0);
    }
    TIMED(wait(NULL));
}

int main(int argc, char **argv)
{
    const char *scenario = argc > 1 ? argv[1] : "";
    if (!strcmp(scenario, "contend")) {
        contend();
    } else if (!strcmp(scenario, "share")) {
        share_one_cpu();
    } else if (!strcmp(scenario, "child")) {
        await_child();
    } else {
        work();
        nap();
    }
    return 0;
}
