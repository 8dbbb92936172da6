/*
 * family [MS]: two threads, a child and a grandchild each spin under a name of their own, and print
 * "NAME TID" when they begin. The main thread only waits.
 */
#include "spin.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static long each_ms;

FRAME void work(const char *name)
{
    prctl(PR_SET_NAME, name);
    dprintf(STDOUT_FILENO, "%s %d\n", name, gettid());
    spin_ms(each_ms);
}

FRAME void *thread_main(void *name)
{
    work(name);
    return NULL;
}

FRAME void child_main(void)
{
    work(fork() == 0 ? "grandchild" : "child");
    wait(NULL);
}

int main(int argc, char **argv)
{
    each_ms = argument_or(argc, argv, 1, DEFAULT_SPIN_MS / 2);
    if (fork() == 0) {
        child_main();
        return 0;
    }

    pthread_t first, second;
    pthread_create(&first, NULL, thread_main, "first");
    pthread_create(&second, NULL, thread_main, "second");
    pthread_join(first, NULL);
    pthread_join(second, NULL);
    wait(NULL);
    return 0;
}
