/*
 * crowds mappings: spins among more executable mappings than the kernel's view of a process holds.
 * crowds births: starts one empty thread after another.
 * crowds sleepers COMMAND…: keeps many threads asleep, says "ready", and runs COMMAND on SIGUSR1.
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
    BIRTHS = 5000,
    SLEEPERS = 100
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

static void *sleep_on(void *unused)
{
    pause();
    return unused;
}

static void run_among_sleepers(char **command)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    sigprocmask(SIG_BLOCK, &signals, NULL);

    pthread_t thread;
    for (int i = 0; i < SLEEPERS; i++)
        pthread_create(&thread, NULL, sleep_on, NULL);
    dprintf(STDOUT_FILENO, "ready\n");

    sigwaitinfo(&signals, NULL);
    if (!fork())
        _exit(execvp(command[0], command));
    wait(NULL);
}

int main(int argc, char **argv)
{
    if (argc > 2) {
        run_among_sleepers(argv + 2);
    } else if (!strcmp(argv[1], "mappings")) {
        among_mappings();
    } else {
        pthread_t thread;
        for (int i = 0; i < BIRTHS; i++) {
            pthread_create(&thread, NULL, do_nothing, NULL);
            pthread_join(thread, NULL);
        }
    }
    return 0;
}
