/* Splits its CPU time 60:30:10, and prints how many microseconds it used in all. */
#include "spin.h"

#include <stdio.h>

/* Taking turns spreads any disturbance over all three. */
enum {
    ROUNDS = 10,
    TENTH_MS = 4,
};

FRAME void sixty(void)
{
    spin_ms(6 * TENTH_MS);
}

FRAME void thirty(void)
{
    spin_ms(3 * TENTH_MS);
}

FRAME void ten(void)
{
    spin_ms(TENTH_MS);
}

int main(void)
{
    int64_t start_us = thread_cpu_us();
    for (int round = 0; round < ROUNDS; round++) {
        sixty();
        thirty();
        ten();
    }
    printf("%lld\n", (long long)(thread_cpu_us() - start_us));
    return 0;
}
