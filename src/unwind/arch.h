/*
 * The architecture that hotwick is built for. Its header gives the DWARF register numbers and
 * unwind_step(), and expects the includer to define how the stack is read.
 */
#pragma once

#include "unwind/rule.h"

struct unwind_memory;
/* Reads a word of the target's memory. False if it cannot be read. */
UNWIND_INLINE bool unwind_read(struct unwind_memory *memory, uint64_t address, uint64_t *value);
/*
 * The register by which Go finds its running goroutine: the thread pointer on x86-64, x28 on arm64.
 * 0 if it is not known.
 */
UNWIND_INLINE uint64_t unwind_thread_pointer(struct unwind_memory *memory);

#if defined(__x86_64__) || defined(__TARGET_ARCH_x86_64)
#include "unwind/x86_64.h"
#elif defined(__aarch64__) || defined(__TARGET_ARCH_aarch64)
#include "unwind/aarch64.h"
#else
#error "hotwick has no unwinder for this architecture"
#endif
