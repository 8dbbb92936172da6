/* A full row of DWARF's call frame table: every register, and expressions too. User space only. */
#pragma once

#include "unwind/snapshot.h"

enum unwind_location_kind {
    UNWIND_SAME,
    UNWIND_UNDEFINED,
    UNWIND_AT_OFFSET,     /* saved at CFA + offset */
    UNWIND_IS_OFFSET,     /* is CFA + offset */
    UNWIND_IS_REGISTER,   /* is register `number` + offset */
    UNWIND_AT_EXPRESSION, /* saved where the expression says */
    UNWIND_IS_EXPRESSION,
};

struct unwind_location {
    uint8_t kind;
    uint8_t number;
    uint16_t expression_size;
    union {
        int64_t offset;
        const uint8_t *expression;
    };
};

struct unwind_row {
    struct unwind_location cfa; /* UNWIND_IS_REGISTER or UNWIND_IS_EXPRESSION */
    struct unwind_location registers[UNWIND_REGISTER_COUNT];
    bool is_signal_frame;
};

/* Turns `registers` into the caller's. */
enum unwind_stop unwind_row_step(const struct unwind_row *row, struct unwind_registers *registers,
                                 struct unwind_memory *memory);

/*
 * Makes the row that restores every register from a signal frame. UNWIND_SIGNAL restores only those
 * in struct unwind_state.
 */
void unwind_row_of_signal_frame(struct unwind_row *row);

/* The rest is per architecture. */

/*
 * The DWARF number of the register that a signal frame saves in word `index` from
 * UNWIND_SIGNAL_REGISTERS_AT.
 */
unsigned unwind_signal_register(unsigned index);

/* The compact rule that does the same for pc, sp and fp, or UNWIND_COMPLEX. */
union unwind_rule unwind_row_to_rule(const struct unwind_row *row);
