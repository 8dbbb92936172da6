/* Spends its time in _start > outer > leaf, on i386 or 32-bit ARM. Needs no C library. */
#define FRAME __attribute__((noinline))

#ifndef STEPS
#define STEPS 300000000
#endif

enum {
    SYS_EXIT = 1
};

FRAME void leaf(void)
{
    for (int step = 0; step < STEPS; step++)
        __asm__ volatile("");
}

FRAME void outer(void)
{
    leaf();
    __asm__ volatile("");
}

void _start(void) // NOLINT(bugprone-reserved-identifier)
{
    outer();
#if defined(__i386__)
    __asm__ volatile("int $0x80" ::"a"(SYS_EXIT), "b"(0));
#else
    __asm__ volatile("mov r0, #0; mov r7, %0; svc #0" ::"i"(SYS_EXIT));
#endif
}
