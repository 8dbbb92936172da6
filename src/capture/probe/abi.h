/* What following an exec needs to know of the architecture. */
#pragma once

#include <stdint.h>
#include <sys/user.h>

/* ABI_SYSCALL_CODE is the two instructions with which a C library makes a system call. */
#if defined(__aarch64__)
/* mov x8, #number; svc #0 */
#define ABI_SYSCALL_CODE(number)                                                \
    {                                                                           \
        ((number) << 5 | 8) & 0xff, (number) >> 3, 0x80, 0xd2, 0x01, 0, 0, 0xd4 \
    }
#define ABI_SYSCALL_BYTES 8
#define ABI_FIRST_ARGUMENTS(registers) (registers).regs[0], (registers).regs[1], (registers).regs[2]
#else
/* mov $number, %eax; syscall */
#define ABI_SYSCALL_CODE(number)                             \
    {                                                        \
        0xb8, (number)&0xff, (number) >> 8, 0, 0, 0x0f, 0x05 \
    }
#define ABI_SYSCALL_BYTES 7
#define ABI_FIRST_ARGUMENTS(registers) (registers).rdi, (registers).rsi, (registers).rdx
#endif
