/* Finds all the functions that a caller wants to probe, in one pass over a file's symbols. */
#pragma once

#include "object/object.h"

struct probe_symbol {
    char *name;       /* without its version */
    uint64_t address; /* of an IFUNC, the resolver's */
    uint64_t size;    /* or 0 */
    uint32_t tag;     /* what the filter returned */
    bool is_ifunc;
    bool is_label;   /* it has no type, so it may also mark data or the middle of a function */
    bool is_private; /* `static` in its source file, as far as the linker left a trace of that */
};

typedef VECTOR(struct probe_symbol) probe_symbol_list;

/* Returns 0 for a name that is not wanted. It sees every function, so it has to be quick. */
typedef uint32_t probe_symbol_filter(const void *context, struct bytes name);

/*
 * Fills an empty list from .dynsym and .symtab, or from the debug file of a static program that has
 * neither. The list is sorted by address, then tag, and holds each name once for each address.
 * An error, which lacks the path, tells of a damaged table; the other table's symbols are there.
 */
MUST_USE struct error *probe_symbols_find(const struct object *object, probe_symbol_filter *filter,
                                          const void *context, probe_symbol_list *symbols);
/* The same, but the debug file of any stripped file counts, and so does Go's table of functions. */
MUST_USE struct error *probe_symbols_find_all(const struct object *object,
                                              probe_symbol_filter *filter, const void *context,
                                              probe_symbol_list *symbols);
void probe_symbols_deinit(probe_symbol_list *symbols);
#define AUTO_PROBE_SYMBOLS CLEANUP(probe_symbols_deinit)
