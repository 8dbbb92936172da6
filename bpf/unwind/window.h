/*
 * Reads the user stack through a window: a copy of up to a page, since each read is a costly call.
 */
#pragma once

#include "bpf/maps.h"

/* False if the window does not hold the word. */
UNWIND_INLINE bool window_read(const struct unwind_memory *window, uint64_t address,
                               uint64_t *value)
{
    uint64_t at = address - window->start;
    OPAQUE(at);
    if (at > WINDOW_BYTES - sizeof(*value) || at + sizeof(*value) > window->size)
        return false;
    *value = *(const uint64_t *)(window->bytes + at);
    return true;
}

/*
 * Copies from `address` to the end of its page, since the next page may be absent. It starts at a
 * cache line, because whole lines copy quickest. False if the memory cannot be read.
 */
GLOBAL int window_move(struct unwind_memory *window, uint64_t address)
{
    if (!window)
        return false;

    uint64_t start = address - address % CACHE_LINE_BYTES;
    uint64_t size = MIN_PAGE_BYTES - start % MIN_PAGE_BYTES;
    if (size < address - start + sizeof(uint64_t))
        size += sizeof(uint64_t);
    OPAQUE(size);
    if (size > WINDOW_BYTES)
        size = WINDOW_BYTES;

    window->start = start;
    window->size = bpf_probe_read_user(window->bytes, size, (const void *)start) ? 0 : size;
    return window->size != 0;
}
