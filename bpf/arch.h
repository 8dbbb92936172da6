/* What differs between architectures: a thread's registers, calls, and the order of accesses. */
#pragma once

#include "bpf/compiler.h"
#include "bpf/kernel.h"
#include "unwind/rule.h"

enum {
    CALL_ARGUMENTS = 4
};

/* The registers that a uprobe's program needs. `result` means something only at a return. */
struct call_registers {
    __u64 arguments[CALL_ARGUMENTS];
    __u64 result;
    __u64 sp;
};

struct system_call_arguments {
    __u64 words[6];
};

/*
 * Orders the memory accesses on its two sides, except that a later read may pass an earlier write.
 */
UNWIND_INLINE void memory_barrier(void);

/* Whether a call that began at `entry_sp`, and has got as far as `sp`, returns to `address`. */
UNWIND_INLINE bool call_returns_to(__u64 entry_sp, __u64 sp, __u64 address);

/* Whether task_thread_pointer() may be stale. The current thread is then its process's only one. */
UNWIND_INLINE bool task_thread_pointer_may_lag(void);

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
    OPAQUE(index);
    return registers->arguments[index % CALL_ARGUMENTS];
}
