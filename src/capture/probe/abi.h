/* What following an exec needs to know of the architecture. */
#pragma once

#include <stdint.h>
#include <sys/user.h>

#if defined(__aarch64__)
/* mov x8, #221; svc #0 */
#define ABI_EXECVE_CODE 0xa8, 0x1b, 0x80, 0xd2, 0x01, 0, 0, 0xd4
#define ABI_FIRST_ARGUMENTS(registers) (registers).regs[0], (registers).regs[1], (registers).regs[2]
#else
/* mov $59, %eax; syscall */
#define ABI_EXECVE_CODE 0xb8, 59, 0, 0, 0, 0x0f, 0x05
#define ABI_FIRST_ARGUMENTS(registers) (registers).rdi, (registers).rsi, (registers).rdx
#endif
