/*
 * Each mode says "ready", and begins when standard input has a byte.
 * faults deep: spins under many frames until input ends, and prints the microseconds that took.
 * faults flood COMMAND…: makes more mappings than a ring of records holds, then becomes COMMAND.
 * faults switches: trades turns with a child until there is more input.
 * faults hoard LIBRARY…: loads and runs each, and keeps all. A library is chain.c, -Dmain=entry.
 */
#include "spin.h"

#include <dlfcn.h>
#include <err.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    DEPTH = 900,
    MAPPINGS = 20000,
};

FRAME void until_input_ends(void)
{
    int64_t start_us = thread_cpu_us();
    while (!poll(&(struct pollfd){.events = POLLIN}, 1, 0))
        spin_steps(SPIN_STEPS);
    dprintf(STDOUT_FILENO, "%ld\n", thread_cpu_us() - start_us);
}

FRAME void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    else
        until_input_ends();
    NO_TAIL_CALL();
}

/* So that all records go to one ring. */
static void stay_on_this_cpu(void)
{
    cpu_set_t one = {0};
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof(one), &one);
}

FRAME void trade_turns(void)
{
    int ends[2];
    stay_on_this_cpu();
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
    int is_child = !fork();
    close(ends[!is_child]);
    char byte = 0;
    while (is_child || !poll(&(struct pollfd){.events = POLLIN}, 1, 0)) {
        if (write(ends[is_child], &byte, 1) != 1 || read(ends[is_child], &byte, 1) != 1)
            _exit(0);
    }
}

static void flood(char **command)
{
    stay_on_this_cpu();
    for (int i = 0; i < MAPPINGS; i++)
        munmap(mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
    execv(*command, command);
    err(1, "%s", *command);
}

FRAME void hoard(char **paths)
{
    for (; *paths; paths++) {
        void *library = dlopen(*paths, RTLD_NOW);
        if (!library)
            errx(1, "%s", dlerror());
        int (*entry)(int, char **) = dlsym(library, "entry");
        entry(2, (char *[]){*paths, "5"});
    }
}

int main(int argc, char **argv)
{
    char go;
    if (argc < 2 || dprintf(STDOUT_FILENO, "ready\n") < 0 || read(STDIN_FILENO, &go, 1) != 1)
        return 2;

    if (!strcmp(argv[1], "deep"))
        descend(DEPTH);
    else if (!strcmp(argv[1], "flood"))
        flood(argv + 2);
    else if (!strcmp(argv[1], "switches"))
        trade_turns();
    else
        hoard(argv + 2);
    return 0;
}
