/*
 * crowds mappings: spins among more executable mappings than the kernel's view of a process holds.
 * crowds births: starts one empty thread after another, for 200 ms of its own CPU time.
 * crowds threads COUNT US MS: runs COUNT threads of US microseconds each, then spins for MS.
 * crowds sleepers COMMAND…: keeps many threads asleep, says "ready", and runs COMMAND on SIGUSR1.
 * crowds many COMMAND…: the same with thousands.
 */
#include "spin.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MAPPINGS = 3000,
    PAGE_BYTES = 4096,
    BIRTHS_MS = 200,
    SLEEPERS = 100,
    MANY_SLEEPERS = 2000,
};

FRAME void among_mappings(void)
{
    /* They lie below libc. The gaps keep them from merging. */
    char *area = mmap(NULL, 2 * MAPPINGS * PAGE_BYTES, 0, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int i = 0; i < MAPPINGS; i++) {
        if (mprotect(area + 2 * i * PAGE_BYTES, PAGE_BYTES, PROT_READ | PROT_EXEC))
            abort();
    }
    spin_ms(1500);
}

static void *do_nothing(void *unused)
{
    return unused;
}

FRAME static void *run_briefly(void *length_us)
{
    for (int64_t end_us = thread_cpu_us() + (long)length_us; thread_cpu_us() < end_us;)
        spin_steps(SPIN_STEPS / 20);
    return NULL;
}

static void run_thread(void *(*function)(void *), long argument)
{
    pthread_t thread;
    pthread_create(&thread, NULL, function, (void *)argument);
    pthread_join(thread, NULL);
}

static void *sleep_on(void *unused)
{
    pause();
    return unused;
}

static void run_among_sleepers(int count, char **command)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    sigprocmask(SIG_BLOCK, &signals, NULL);

    pthread_t thread;
    for (int i = 0; i < count; i++)
        pthread_create(&thread, NULL, sleep_on, NULL);
    dprintf(STDOUT_FILENO, "ready\n");

    sigwaitinfo(&signals, NULL);
    if (!fork())
        _exit(execvp(command[0], command));
    wait(NULL);
}

int main(int argc, char **argv)
{
    if (argc > 4 && !strcmp(argv[1], "threads")) {
        for (long i = atol(argv[2]); i > 0; i--)
            run_thread(run_briefly, atol(argv[3]));
        spin_ms(atol(argv[4]));
    } else if (argc > 2) {
        run_among_sleepers(strcmp(argv[1], "many") ? SLEEPERS : MANY_SLEEPERS, argv + 2);
    } else if (!strcmp(argv[1], "mappings")) {
        among_mappings();
    } else {
        FOR_CPU_MS (BIRTHS_MS)
            run_thread(do_nothing, 0);
    }
    return 0;
}
