/*
 * Spins without end in `shared`, 3:1 through `heavy` and `light`. After SIGUSR1 it spins in a
 * function with wide characters, under a thread name that holds an escape code.
 */
#include "spin.h"

#include <signal.h>
#include <sys/prctl.h>

enum {
    QUARTER_MS = 5,
    RECURSION = 3,
};

static volatile sig_atomic_t is_late;

static void on_signal(int number)
{
    is_late = number;
}

FRAME void shared(int depth, long ms)
{
    if (depth)
        shared(depth - 1, ms);
    else
        spin_ms(ms);
    NO_TAIL_CALL();
}

FRAME void heavy(void)
{
    shared(RECURSION, 3 * QUARTER_MS);
    NO_TAIL_CALL();
}

FRAME void light(void)
{
    shared(0, QUARTER_MS);
    NO_TAIL_CALL();
}

FRAME void 計算計算計算計算計算計算計算計算(void)
{
    spin_ms(QUARTER_MS);
}

int main(void)
{
    signal(SIGUSR1, on_signal);
    while (!is_late) {
        heavy();
        light();
    }
    prctl(PR_SET_NAME, "a\033[2Jb");
    for (;;)
        計算計算計算計算計算計算計算計算();
}
