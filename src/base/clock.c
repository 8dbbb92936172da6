#include "base/clock.h"

#include <stdbool.h>

static int64_t offset_ns;

void clock_set_offset(int64_t ahead_ns)
{
    offset_ns = ahead_ns;
}

uint64_t clock_now_ns(void)
{
    return clock_read_ns(CLOCK_MONOTONIC) - offset_ns;
}

struct timespec clock_deadline(uint64_t time_ns)
{
    bool is_before_zero = offset_ns < 0 && time_ns < (uint64_t)-offset_ns;
    return clock_timespec(is_before_zero ? 0 : time_ns + offset_ns);
}
