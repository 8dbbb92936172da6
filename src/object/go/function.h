/* The functions of a pclntab, and the values that it records for each of their instructions. */
#pragma once

#include "object/go/pclntab.h"

/* Named after the release that brought each layout. */
enum pclntab_format {
    PCLNTAB_GO_1_16,
    PCLNTAB_GO_1_18,
    PCLNTAB_GO_1_20,
};

struct pclntab {
    const struct object *object;
    enum pclntab_format format;
    uint8_t instruction_unit;
    uint32_t function_count;
    uint64_t text_start;     /* the base of functions' start offsets */
    uint64_t funcdata_start; /* the base of their funcdata offsets */
    bool has_inline_trees;   /* `funcdata_start` is known, and the trees there make sense */
    struct bytes names;
    struct bytes units; /* for each compilation unit and file number, an offset in `files` */
    struct bytes files;
    struct bytes values;
    struct bytes functions; /* a sorted index, then the records */
};

#define GO_NO_INLINE_TREE UINT64_MAX

struct go_function {
    uint64_t start;
    uint64_t end; /* the next one's start */
    const char *name;
    bool is_top_frame;
    bool writes_sp; /* in ways that `frame_sizes` does not follow */
    uint32_t first_file;
    uint32_t start_line;
    uint64_t inline_tree; /* its offset from `funcdata_start`, or GO_NO_INLINE_TREE */
    /* The offsets of its pc-value tables in the pclntab's `values`, or 0. */
    uint32_t frame_sizes;
    uint32_t file_numbers;
    uint32_t lines;
    uint32_t inline_indexes;
};

/* The last function that starts at or before `address`, or the first. */
uint32_t go_function_index(const struct pclntab *table, uint64_t address);
/* False past the last function, or if the record is damaged. */
bool go_function_read(const struct pclntab *table, uint32_t index, struct go_function *function);
bool go_function_at(const struct pclntab *table, uint64_t address, struct go_function *function);

/* NULL if there is no string of a sane length at that place. */
const char *go_string_at(struct bytes strings, uint64_t place);

/*
 * An iterator over a pc-value table. `value` holds from the last run's end, or the function's
 * start, up to `end`.
 */
struct go_run {
    struct cursor cursor;
    uint8_t instruction_unit;
    bool started;
    int32_t value;
    uint64_t end;
};

/* An iterator that stands before the first run of the table at offset `place`. */
struct go_run go_run_before(const struct pclntab *table, const struct go_function *function,
                            uint32_t place);
/* False after the last run, and after more runs than any real function has. */
bool go_run_next(struct go_run *run);
