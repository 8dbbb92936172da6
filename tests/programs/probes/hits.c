/*
 * hits ACTION [wait]: does the action a known number of times in each of its threads, a child and a
 * grandchild, under a function of their own. `wait` prints a line and awaits one before it begins.
 * hits ACTION forever: does it until it is killed.
 */
#include "spin.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* A pause after the first hit, in which the recorder loads the unwind tables. */
#ifndef SETTLE_MS
#define SETTLE_MS 200
#endif

enum {
    MAIN_TIMES = 1234,
    THREAD_TIMES = 300,
    CHILD_TIMES = 50,
    GRANDCHILD_TIMES = 7,
    PAUSE_US = 200,
};

static void (*action)(void);

FRAME void ask_parent(void)
{
    getppid();
    NO_TAIL_CALL();
}

FRAME void open_file(void)
{
    close(open("/dev/null", O_RDONLY));
    NO_TAIL_CALL();
}

FRAME void touch(volatile char *page)
{
    *page = 1;
}

FRAME void fault_page(void)
{
    char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    touch(page);
    munmap(page, 1);
    usleep(300); /* the perf engine copies the stack each time, and must keep up */
    NO_TAIL_CALL();
}

INLINE void repeat(int times)
{
    for (int i = 0; i < times; i++)
        action();
}

FRAME void in_main(int times)
{
    repeat(times);
}

FRAME void *in_thread(void *unused)
{
    repeat(THREAD_TIMES);
    return unused;
}

FRAME void in_child(void)
{
    repeat(CHILD_TIMES);
}

FRAME void in_grandchild(void)
{
    repeat(GRANDCHILD_TIMES);
}

FRAME void run_children(void)
{
    if (fork() == 0) {
        if (fork() == 0)
            in_grandchild();
        else
            in_child();
        wait(NULL);
        _exit(0);
    }
    wait(NULL);
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    action = !strcmp(argv[1], "open")    ? open_file
             : !strcmp(argv[1], "fault") ? fault_page
                                         : ask_parent;
    if (argc > 2) {
        puts("ready");
        fflush(stdout);
        for (; !strcmp(argv[2], "forever"); usleep(PAUSE_US))
            action();
        getchar();
    }

    in_main(1);
    usleep(SETTLE_MS * 1000);

    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, in_thread, NULL);
    in_main(MAIN_TIMES - 1);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    run_children();
    return 0;
}
