/* Calls so short that most samples fall into a prologue or an epilogue. */
#include "spin.h"

enum {
    CALLS = 20000
};

static volatile long sink;

/* Values that live across a call make the function save and restore registers. */
#define KEEP_ACROSS(call)                                                                 \
    do {                                                                                  \
        long a = sink, b = sink, c = sink, d = sink, e = sink, f = sink;                  \
        call;                                                                             \
        __asm__ volatile("" ::"r"(a), "r"(b), "r"(c), "r"(d), "r"(e), "r"(f) : "memory"); \
    } while (0)

FRAME void three(void)
{
    KEEP_ACROSS(sink++);
}

FRAME void two(void)
{
    KEEP_ACROSS(three());
}

FRAME void one(void)
{
    KEEP_ACROSS(two());
}

FRAME void drive(void)
{
    for (int call = 0; call < CALLS; call++)
        one();
}

int main(void)
{
    FOR_CPU_MS (DEFAULT_SPIN_MS)
        drive();
    return 0;
}
