/* main > sizeless > a function with no symbol, which lies right behind the one with no size. */

#define STEPS 100000000

.macro spin
    mov $STEPS, %ecx
1:  dec %ecx
    jnz 1b
.endm

    .text

    .globl main
    .type main, @function
main:
    .cfi_startproc
    call sizeless
    xor %eax, %eax
    ret
    .cfi_endproc
    .size main, . - main

    .globl sizeless
    .type sizeless, @function
sizeless:
    .cfi_startproc
    call nameless
    ret
    .cfi_endproc

/* The test reads this symbol's address, and then strips it. */
nameless:
    .cfi_startproc
    spin
    ret
    .cfi_endproc

    .section .note.GNU-stack, "", @progbits
