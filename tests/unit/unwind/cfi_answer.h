/* What libdw says of one address. */
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "unwind/row.h"

/* libdw gives every rule as a DWARF expression. */
struct operations {
    Dwarf_Op *items;
    size_t count;
    Dwarf_Op storage[3];
};

struct answer {
    struct operations cfa;
    struct operations registers[UNWIND_REGISTER_COUNT];
    int return_register;
    bool is_signal_frame;
};

/* The offset from the CFA of a saved register; 0 if it is not saved that way. */
static int64_t saved_offset(const struct operations *list)
{
    bool saved = list->count == 2 && list->items[0].atom == DW_OP_call_frame_cfa &&
                 list->items[1].atom == DW_OP_plus_uconst;
    return saved ? (int64_t)list->items[1].number : 0;
}
