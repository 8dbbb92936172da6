/* A thread's registers, on the architecture that hotwick is built for. */
#pragma once

#include "bpf/kernel.h"
#include "unwind/rule.h"

enum {
    CALL_ARGUMENTS = 4
};

struct call_registers {
    __u64 arguments[CALL_ARGUMENTS];
    __u64 result;
    __u64 sp;
};

#if defined(__TARGET_ARCH_aarch64)
#include "bpf/aarch64.h"
#else
#include "bpf/x86_64.h"
#endif

UNWIND_INLINE bool registers_in_kernel(const struct registers *registers)
{
    return (__s64)registers->ip < 0;
}

UNWIND_INLINE __u64 registers_argument(const struct call_registers *registers, __u64 index)
{
    __asm__ volatile("" : "+r"(index));
    return registers->arguments[index % CALL_ARGUMENTS];
}
