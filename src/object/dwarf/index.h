/*
 * Finds the unit that describes an address. .debug_aranges does so without reading any unit, but
 * clang does not write it. At the first address that it lacks, the root entries of all unlisted
 * units are read.
 */
#pragma once

#include "object/dwarf/spans.h"
#include "object/dwarf/unit.h"

struct dwarf_index {
    struct dwarf_file *file;
    struct dwarf_spans units; /* address → offset */
    struct table listed;      /* the offsets that .debug_aranges has */
    bool is_complete;
};

void dwarf_index_init(struct dwarf_index *index, struct dwarf_file *file);
void dwarf_index_deinit(struct dwarf_index *index);
/* NULL if there is none. */
struct dwarf_unit *dwarf_index_find(struct dwarf_index *index, uint64_t address);
