/* Finds the functions that a name or glob stands for, in any spelling. */
#pragma once

#include "capture/probe/uprobe/spelling.h"
#include "object/probe/site.h"

/*
 * Fills an empty list with function entries: no cold part, PLT stub or label. If there are none,
 * the error names the file and similar names. `damage` is set if a symbol table cannot be read.
 */
MUST_USE struct error *function_search(struct probe_file *file, const char *pattern,
                                       const struct speller *speller, probe_symbol_list *symbols,
                                       struct error **damage);
