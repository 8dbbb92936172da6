/* Calls a tiny function of the C library through its PLT stub, in a loop. Needs -fno-builtin. */
#include "spin.h"

enum {
    CALLS = 50000 /* between looks at the clock, which is a system call */
};

FRAME void call_stub(void)
{
    for (int call = 0; call < CALLS; call++) {
        /* Both sides are opaque, because the header promises that labs has no effects. */
        long value = call;
        __asm__ volatile("" : "+r"(value));
        __asm__ volatile("" ::"r"(labs(value)));
    }
}

FRAME void drive(void)
{
    call_stub();
    NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
    FOR_CPU_MS (argument_or(argc, argv, 1, DEFAULT_SPIN_MS))
        drive();
    return 0;
}
