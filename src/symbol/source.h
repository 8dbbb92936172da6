/*
 * A name source turns addresses into function names and lines, for one ELF file or the kernel. It
 * reads nothing until it is first asked, never sees the profile, and is used by one thread at a
 * time.
 */
#pragma once

#include "base/buffer.h"
#include "base/warnings.h"
#include "object/object.h"

struct name_query {
    uint64_t address; /* as in the profile's frame */
    uint32_t frame;
    /* The answer, which starts as zeros. */
    uint32_t function_offset;
    uint32_t first_name; /* in the batch's `names`, in the order of struct profile_frame's */
    uint32_t name_count;
};

/* The source owns the strings, at least until it is next asked. Either may be NULL. */
struct source_name {
    const char *function;
    const char *file;
    uint32_t line;
    uint32_t start_line;
};

struct name_batch {
    VECTOR(struct name_query) queries;
    VECTOR(struct source_name) names;
};

/* One query's names must be added in a row. */
static inline void name_batch_add(struct name_batch *batch, struct name_query *query,
                                  struct source_name name)
{
    if (!query->name_count++)
        query->first_name = batch->names.count;
    vector_push(&batch->names, name);
}

/* Embedded as the first member of each kind's own struct. */
struct name_source {
    void (*answer)(struct name_source *source, struct name_batch *batch);
    void (*free)(struct name_source *source);
    /* May be NULL. Frees caches that are cheap to refill; with `is_cold`, the DWARF too. */
    void (*rest)(struct name_source *source, bool is_cold);
    bool has_symbols; /* known after the first answer */
};

/*
 * A lookup of kernel functions that replaces kallsyms, such as the broker's. `find` appends a
 * mangled name.
 */
struct kernel_names {
    void *context;
    bool (*find)(void *context, uint64_t address, struct buffer *name);
};

struct name_source *kernel_source_from(struct kernel_names names);
struct name_source *kernel_source_new(const char *kallsyms_path, struct warnings *warnings);
