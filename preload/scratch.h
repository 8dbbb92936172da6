/*
 * Memory for what is too large for the caller's stack, which may be a signal's or a clone's. These
 * make system calls, so they need an answer with PRELOAD_MAY_CALL.
 */
#pragma once

#include <stddef.h>
#include <sys/mman.h>

#include "preload/system_call.h"

struct scratch {
    void *memory; /* NULL if there is none */
    size_t size;
};

static inline struct scratch scratch_new(size_t size)
{
    long address =
        system_call(mmap, NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return (struct scratch){address > 0 ? (void *)address : NULL, size};
}

static inline void scratch_deinit(struct scratch *scratch)
{
    if (scratch->memory)
        system_call(munmap, scratch->memory, scratch->size);
    scratch->memory = NULL;
}

#define AUTO_SCRATCH __attribute__((cleanup(scratch_deinit)))
