/*
 * harm_rounds ALLOCATIONS [ROUNDS]: forks, spawns, loads a library and allocates, in rounds, until
 * it has done that many or its input ends. For each round it prints three times in nanoseconds:
 * when it ended, how long it took, and how much of that went on waiting for a CPU.
 */
#include <fcntl.h>
#include <time.h>

#include "harm.h"

static long long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* How long a process has been ready to run, but not running. */
static long long queued_ns(pid_t pid)
{
    char path[64], text[128] = "";
    long long queued;
    snprintf(path, sizeof(path), "/proc/%d/schedstat", pid);
    int fd = open(path, O_RDONLY);
    CHECK(read(fd, text, sizeof(text) - 1) > 0 && close(fd) == 0);
    CHECK(sscanf(text, "%*d %lld", &queued) == 1);
    return queued;
}

/* A child's figures can be read until it is reaped. */
static long long queued_ns_at_end(pid_t child)
{
    siginfo_t info;
    CHECK(waitid(P_PID, child, &info, WEXITED | WNOWAIT) == 0);
    long long queued = queued_ns(child);
    reap(child);
    return queued;
}

SITE void allocate(int count)
{
    for (int i = 0; i < count; i++)
        free(keep(malloc(10000)));
}

int main(int argc, char **argv)
{
    CHECK(argc >= 2);
    int rounds = argc > 2 ? atoi(argv[2]) : 0;
    long long start = now_ns();
    long long queued_before = queued_ns(getpid());

    /* Each round begins where the last one ended, so that no pause falls between two. */
    for (int round = 0; rounds ? round < rounds : !input_ends_within(0); round++) {
        long long children = queued_ns_at_end(fork_child());
        children += queued_ns_at_end(spawn_child());
        load_library();
        allocate(atoi(argv[1]));

        long long end = now_ns();
        long long queued = queued_ns(getpid());
        printf("%lld %lld %lld\n", end, end - start, queued - queued_before + children);
        fflush(stdout);
        start = end;
        queued_before = queued;
    }
    return 0;
}
