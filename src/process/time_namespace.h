/* A time namespace shifts the clocks of its processes, but not the kernel's timestamps. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* How far the thread's CLOCK_MONOTONIC is ahead of the kernel's; 0 if the thread is gone. */
int64_t time_namespace_offset_ns(pid_t tid);

/* Puts clock_now_ns() on the kernel's clock. Call it before there are threads. */
void time_namespace_set_clock(void);
