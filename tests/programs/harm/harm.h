/* For the programs that notice when a profiler changes their behaviour. */
#pragma once

#include <dlfcn.h>
#include <poll.h>
#include <spawn.h>
#include <stdbool.h>
#include <sys/wait.h>
#include <unistd.h>

#include "heap_site.h"

/* A test tells a program to go on, or to end, by closing its standard input. */
static inline bool input_ends_within(int timeout_ms)
{
    struct pollfd input = {STDIN_FILENO, POLLIN, 0};
    int ready = poll(&input, 1, timeout_ms);
    CHECK(ready >= 0);
    return ready;
}

static inline void say(const char *line)
{
    CHECK(puts(line) >= 0 && fflush(stdout) == 0);
}

static inline void reap(pid_t child)
{
    int status;
    CHECK(waitpid(child, &status, 0) == child);
    CHECK(status == 0);
}

static inline pid_t fork_child(void)
{
    pid_t child = fork();
    CHECK(child >= 0);
    if (!child) {
        free(keep(malloc(100)));
        _exit(0);
    }
    return child;
}

static inline pid_t spawn_child(void)
{
    pid_t child;
    CHECK(posix_spawn(&child, "/bin/true", NULL, NULL, (char *[]){"true", NULL}, environ) == 0);
    return child;
}

/* The programs are not linked with this library, so each call maps it anew. */
static inline void load_library(void)
{
    void *library = dlopen("libm.so.6", RTLD_NOW);
    CHECK(library);
    CHECK(dlclose(library) == 0);
}
