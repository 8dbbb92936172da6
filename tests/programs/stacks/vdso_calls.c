/* Enters the vDSO through the C library (clock_gettime) and directly (time). */
#include "spin.h"

enum {
    CALLS = 5000
};

FRAME void read_clock(void)
{
    struct timespec now;
    for (int call = 0; call < CALLS; call++)
        clock_gettime(CLOCK_MONOTONIC, &now);
}

FRAME void read_time(void)
{
    for (int call = 0; call < CALLS; call++)
        time(NULL);
}

int main(void)
{
    FOR_CPU_MS (DEFAULT_SPIN_MS)
        read_clock();
    FOR_CPU_MS (DEFAULT_SPIN_MS)
        read_time();
    return 0;
}
