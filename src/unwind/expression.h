/* The DWARF expressions that call frame information may hold. User space only. */
#pragma once

#include "unwind/row.h"

struct unwind_operation {
    uint8_t code;
    uint64_t operand; /* sign-extended where the operation's is signed */
    uint64_t offset;  /* DW_OP_bregx's second operand */
};

/* Decodes the operation at `*position` and moves past it; false at the end or on bad bytes. */
bool unwind_expression_next(const struct unwind_location *location, size_t *position,
                            struct unwind_operation *operation);

/* `cfa`, unless NULL, is on the stack at the start. Returns UNWIND_CONTINUE on success. */
enum unwind_stop unwind_expression_evaluate(const struct unwind_location *location,
                                            const struct unwind_registers *registers,
                                            struct unwind_memory *memory, const uint64_t *cfa,
                                            uint64_t *result);
