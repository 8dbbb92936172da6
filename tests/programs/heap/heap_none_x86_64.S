/* A whole program with no allocator. */
    .text
    .globl _start
_start:
    mov $231, %eax /* exit_group */
    xor %edi, %edi
    syscall

    .section .note.GNU-stack, "", @progbits
