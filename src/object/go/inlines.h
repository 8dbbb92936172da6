/* A function's inline tree: an entry for each call that was inlined into it. */
#pragma once

#include "object/go/function.h"

struct go_inlined_call {
    const char *callee;
    uint64_t call_address; /* an instruction whose line is that of the call */
    uint32_t start_line;   /* the callee's; 0 before Go 1.20 */
};

/* False if there is no such entry, or if it makes no sense. */
bool go_inlined_call_read(const struct pclntab *table, const struct go_function *function,
                          uint32_t index, struct go_inlined_call *call);

/* Tests a guess of `funcdata_start`: whether a sample of the functions have valid trees with it. */
bool go_inline_trees_fit(const struct pclntab *table);
