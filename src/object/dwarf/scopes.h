/*
 * A unit's functions and inlined calls by address, and their nesting, from one pass over its DIEs.
 */
#pragma once

#include "object/dwarf/spans.h"
#include "object/dwarf/unit.h"

/* A function with code, or one place where a function is inlined. */
struct dwarf_scope {
    uint64_t entry;
    uint32_t caller; /* 1 + the index of the scope that it is inlined in, or 0 */
    uint32_t call_file;
    uint32_t call_line;
};

struct dwarf_scopes {
    VECTOR(struct dwarf_scope) all; /* a caller comes before what is inlined in it */
    struct dwarf_spans code;        /* address → index */
    /* A DIE's offset → its enclosing namespace, class or function. */
    struct dwarf_spans containers;
};

/* Reads them on first use; the unit keeps them. After damage, holds what came before it. */
const struct dwarf_scopes *dwarf_scopes_of(struct dwarf_unit *unit);
void dwarf_scopes_free(struct dwarf_scopes *scopes);
