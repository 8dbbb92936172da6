/* Spends its time in _start > main > outer > leaf, on i386 or 32-bit ARM. Needs no C library. */
#define FRAME __attribute__((noinline))

#ifndef STEPS
#define STEPS 100000000
#endif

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

/* On i386, gcc realigns the stack here and gives the CFA by an expression. */
int main(void)
{
    _Alignas(32) volatile int aligned[1] = {0};
    outer();
    return aligned[0];
}

#if defined(__i386__)
__asm__(
    ".text; .globl _start; .type _start, @function; _start: .cfi_startproc; .cfi_undefined eip;"
    "call main; mov %eax, %ebx; mov $1, %eax; int $0x80; .cfi_endproc; .size _start, . - _start");
#else
__asm__(".text; .globl _start; _start: bl main; mov r7, #1; svc #0");
#endif
