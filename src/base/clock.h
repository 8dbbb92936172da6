#pragma once

#include <stdint.h>
#include <time.h>

#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_SECOND UINT64_C(1000000000)

static inline uint64_t clock_ns_of(struct timespec time)
{
    return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

static inline uint64_t clock_read_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return clock_ns_of(now);
}

/*
 * The clock of the kernel's samples and records: CLOCK_MONOTONIC as it is outside all time
 * namespaces. Give such a time to a system call only through clock_deadline().
 */
uint64_t clock_now_ns(void);
/* A time of clock_now_ns(), as an absolute timeout on hotwick's own CLOCK_MONOTONIC. */
struct timespec clock_deadline(uint64_t time_ns);
/*
 * Sets how far hotwick's time namespace is ahead of the kernel's clock. Call it before any thread
 * starts.
 */
void clock_set_offset(int64_t ahead_ns);

static inline struct timespec clock_timespec(uint64_t ns)
{
    return (struct timespec){(time_t)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND)};
}
