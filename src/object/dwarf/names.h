/* The name of the function that a debugging entry stands for. All zeros is an empty cache. */
#pragma once

#include "base/intern.h"
#include "object/dwarf/unit.h"

struct dwarf_names {
    struct table by_entry; /* an entry's place in memory → 1 + its index in `found` */
    VECTOR(struct bytes) found;
    struct intern qualified;
};

void dwarf_names_deinit(struct dwarf_names *names);
/* The mangled name, or else the qualified one, "scope::name"; empty if there is none. */
struct bytes dwarf_names_get(struct dwarf_names *names, struct dwarf_unit *unit, uint64_t offset);
