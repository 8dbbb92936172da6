/* Burns CPU time, not wall time, so that a loaded machine gives a test as many samples. */
#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <time.h>

/* A function that keeps its own frame and its exact name. */
#ifdef __clang__
#define FRAME __attribute__((noinline))
#else
#define FRAME __attribute__((noipa))
#endif

/* After a call, keeps the compiler from making it a jump. */
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

#define INLINE static inline __attribute__((always_inline))

/* Makes builds whose code differs by one constant. */
#ifndef SPIN_VARIANT
#define SPIN_VARIANT 0
#endif

enum {
    DEFAULT_SPIN_MS = 100,
    SPIN_STEPS = 200000 + SPIN_VARIANT, /* between looks at the clock, which is a system call */
};

INLINE int64_t thread_cpu_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    int64_t now_us = now.tv_sec * 1000000 + now.tv_nsec / 1000;
#ifdef SPIN_MAX_STEP_US
    /* A guest's clock runs on while its host does other work, and no samples come of that time. */
    static _Thread_local int64_t last_us, skipped_us;
    if (now_us - last_us > SPIN_MAX_STEP_US)
        skipped_us += now_us - last_us - SPIN_MAX_STEP_US;
    last_us = now_us;
    now_us -= skipped_us;
#endif
    return now_us;
}

/* Repeats the statement that follows for `ms` milliseconds of this thread's CPU time. */
#define FOR_CPU_MS(ms) for (int64_t end_us = thread_cpu_us() + (ms)*1000; thread_cpu_us() < end_us;)

INLINE void spin_steps(long steps)
{
    for (long step = 0; step < steps; step++)
        __asm__ volatile("");
}

/* Spends the time in the calling function itself. */
INLINE void spin_ms(int64_t ms)
{
    FOR_CPU_MS (ms)
        spin_steps(SPIN_STEPS);
}

INLINE long argument_or(int argc, char **argv, int index, long fallback)
{
    return index < argc ? atol(argv[index]) : fallback;
}
