/*
 * A language runtime whose frames BPF can walk. Each kind is a folder here, a row in runtime.c's
 * table, and a walker in bpf/. All addresses are ELF addresses of the file that holds it.
 */
#pragma once

#include "base/buffer.h"
#include "base/warnings.h"
#include "language/language.h"
#include "object/object.h"
#include "runtime/frames.h"

struct runtime_range {
    uint64_t start;
    uint64_t end;
};

/* Embedded as the first member of each kind's own struct. It never changes once it is made. */
struct runtime {
    const struct runtime_type *type;
    char version[32]; /* "3.11.2", or "3.14.0t" for a free-threaded build */
    /* The interpreter loop, with the parts that the compiler moved out of it; by address. */
    VECTOR(struct runtime_range) ranges;

    bool is_supported;   /* if not, a warning has said why, and the rest is unset */
    uint64_t anchor;     /* the global from which the walker finds a thread's frames */
    struct bytes layout; /* for the walker */
};

/* Text as the walker found it in the runtime's memory. */
struct runtime_text {
    struct bytes bytes;
    uint32_t character_bytes;
};

struct runtime_type {
    const char *kind; /* "cpython" */
    enum language language;
    enum runtime_walker walker;
    /* By what the file contains. NULL for any other file, which must cost next to nothing. */
    struct runtime *(*detect)(struct object *object, struct warnings *warnings);
    void (*free)(struct runtime *runtime);
    /* Appends it as UTF-8 with no NUL; false if it cannot be such a runtime's text. */
    bool (*decode_text)(const struct runtime *runtime, struct runtime_text text,
                        struct buffer *out);
    /* Whether frames of this function are the runtime's own scaffolding, and never shown. */
    bool (*is_shim)(const struct runtime *runtime, const char *name, const char *file);
    /* The line of the instruction `position` bytes into the code (< 0: not begun); 0 if unknown. */
    uint32_t (*line_at)(const struct runtime *runtime, struct bytes line_table, uint32_t first_line,
                        int32_t position);

    /* Optional, and asked of every file: see the runtime_ functions of the same names. */
    const char *(*fiber_root)(const struct object *object);
    bool (*check_heap)(const struct object *object, struct warnings *warnings);
};

/* NULL if the file holds none. */
struct runtime *runtime_detect(struct object *object, struct warnings *warnings);
/* Takes NULL. */
void runtime_free(struct runtime *runtime);

/*
 * If the file implements a runtime's fibers, the start of the symbol of their first function; else
 * NULL. For fibers whose first frame has stale frames above it, which would pass for callers.
 */
const char *runtime_fiber_root(const struct object *object);

/*
 * Warns if the file is a runtime whose allocations the heap's probes miss. Returns whether it is
 * a runtime that knows; an inlined allocator in it is then no reason for a warning.
 */
bool runtime_check_heap(const struct object *object, struct warnings *warnings);

static inline bool runtime_is_in_loop(const struct runtime *runtime, uint64_t address)
{
    vector_for_each (range, &runtime->ranges) {
        if (address >= range->start && address < range->end)
            return true;
    }
    return false;
}
