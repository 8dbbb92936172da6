/* Names the frames of one ELF file from its symbols, DWARF, Go table and debug files. */
#pragma once

#include "object/debug/file.h"
#include "symbol/source.h"

struct native_source_options {
    struct object *object; /* the program or library, or only its debug file; it is retained */
    struct warnings *warnings;
    struct debug_search *search; /* may be NULL, and must outlive the source */
    bool is_frugal;              /* as in struct namer_options */
    bool skips_packed_dwarf;
    bool no_symbols; /* give only what no debug file could give later: offsets and PLT stubs */
    /* If there are any, they turn file offsets into addresses, in place of the object's own. */
    const struct segment *segments; /* copied */
    size_t segment_count;
};

struct name_source *native_source_new(const struct native_source_options *options);
