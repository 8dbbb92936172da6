/* Which JIT code lay at which address at which time. All zeros is empty. */
#pragma once

#include "base/error.h"
#include "base/intern.h"

/* Bounds on a moment that is not known exactly, on the monotonic clock. */
struct jit_span {
    uint64_t earliest_ns;
    uint64_t latest_ns;
};

struct jit_line {
    uint32_t offset; /* from the code's start */
    uint32_t line;
    const char *file;
};

struct jit_code {
    uint64_t start;
    uint32_t size;
    const char *name;        /* from jit_index_string(), so equal names are equal pointers */
    struct jit_span arrival; /* when the runtime put the code there */
    uint32_t first_line;     /* in the index's `lines`, in order of offset */
    uint32_t line_count;
    uint32_t older[2]; /* private: the previous code in each of its buckets */
};

struct jit_index {
    VECTOR(struct jit_code) codes;
    VECTOR(struct jit_line) lines;
    struct intern strings;
    size_t string_bytes;
    struct table buckets;
    uint32_t levels_used;
    uint64_t latest_ns; /* nothing arrived after this */
};

/* The pointers are valid until code is added. */
struct jit_match {
    const struct jit_index *index;
    const struct jit_code *code;  /* NULL if none is known */
    const struct jit_code *rival; /* older code that may still have been there */
    bool is_later;                /* `code` was first described after the moment asked for */
};

void jit_index_deinit(struct jit_index *index);

/* Interns `text`; the index owns the result. */
const char *jit_index_string(struct jit_index *index, struct bytes text);
/* The same for a terminated string, or NULL. */
const char *jit_index_text(struct jit_index *index, const char *text);
/* Add in order of arrival. Code of no size is left out. Fails when the index is full. */
MUST_USE struct error *jit_index_add(struct jit_index *index, struct jit_code code);

/* An estimate of its memory. */
size_t jit_index_bytes(const struct jit_index *index);
/*
 * Forgets the code that was wholly overwritten by `time_ns`; answers for later times stay the same.
 * All strings move, and lines that no code refers to are lost.
 */
void jit_index_prune(struct jit_index *index, uint64_t time_ns);

struct jit_match jit_index_find(const struct jit_index *index, uint64_t address, uint64_t time_ns);
/* NULL if the code has no line for the address. */
const struct jit_line *jit_match_line(const struct jit_match *match, uint64_t address);
