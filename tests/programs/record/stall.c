/*
 * stall cpu CALM_MS STALL_MS: one child works for CALM_MS of CPU time and ends; then two threads
 * fight for one CPU for STALL_MS. Prints when they began, in Unix nanoseconds.
 * stall read FILE: reads the file past the page cache, without end.
 * stall map FILE BYTES: touches each page of that much of the file, without end.
 */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

enum {
    PAGE_BYTES = 4096,
    READ_BYTES = 1 << 20,
};

static int64_t now_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

FRAME void before_stall(long ms)
{
    spin_ms(ms);
}

FRAME void *during_stall(void *end_ns)
{
    while (now_ns(CLOCK_MONOTONIC) < *(int64_t *)end_ns)
        spin_steps(SPIN_STEPS);
    return NULL;
}

static int stall_on_cpu(long calm_ms, long stall_ms)
{
    if (!fork()) {
        before_stall(calm_ms);
        _exit(0);
    }
    wait(NULL);

    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof(one), &one);
    printf("%lld\n", (long long)now_ns(CLOCK_REALTIME));
    fflush(stdout);

    int64_t end_ns = now_ns(CLOCK_MONOTONIC) + stall_ms * 1000000;
    pthread_t rival;
    pthread_create(&rival, NULL, during_stall, &end_ns);
    during_stall(&end_ns);
    return pthread_join(rival, NULL);
}

FRAME int stall_on_reads(const char *path)
{
    int fd = open(path, O_RDONLY | O_DIRECT);
    void *block = aligned_alloc(PAGE_BYTES, READ_BYTES);
    while (pread(fd, block, READ_BYTES, 0) > 0)
        continue;
    perror(path);
    return 1;
}

FRAME int stall_on_faults(const char *path, size_t bytes)
{
    const volatile char *pages = mmap(NULL, bytes, PROT_READ, MAP_SHARED, open(path, O_RDONLY), 0);
    for (size_t at = 0; pages != MAP_FAILED; at = (at + PAGE_BYTES) % bytes)
        pages[at];
    perror(path);
    return 1;
}

int main(int argc, char **argv)
{
    if (argc > 2 && !strcmp(argv[1], "read"))
        return stall_on_reads(argv[2]);
    if (argc > 3 && !strcmp(argv[1], "map"))
        return stall_on_faults(argv[2], atol(argv[3]));
    return stall_on_cpu(argument_or(argc, argv, 2, 0), argument_or(argc, argv, 3, 1000));
}
