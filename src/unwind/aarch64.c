/* Recognises the rows that compilers, linkers and well-known assembly write on arm64. */
#include "unwind/row.h"

static const union unwind_rule complex_rule = {.kind = UNWIND_COMPLEX};

/* As unwind_rule_of() takes it. */
static bool find_slot(const struct unwind_location *location, unsigned number, int64_t *offset)
{
    *offset = location->kind == UNWIND_AT_OFFSET ? location->offset : 0;
    if (location->kind == UNWIND_IS_REGISTER)
        return location->number == number && !location->offset;
    return *offset || location->kind == UNWIND_SAME || location->kind == UNWIND_UNDEFINED;
}

union unwind_rule unwind_row_to_rule(const struct unwind_row *row)
{
    const struct unwind_location *cfa = &row->cfa;
    const struct unwind_location *pc = &row->registers[UNWIND_REGISTER_PC];
    const struct unwind_location *sp = &row->registers[UNWIND_REGISTER_SP];

    if (pc->kind == UNWIND_UNDEFINED)
        return (union unwind_rule){.kind = UNWIND_ROOT};
    /* Where a trampoline has CFI, it leads to a frame record that lacks the interrupted pc. */
    if (row->is_signal_frame)
        return (union unwind_rule){.kind = UNWIND_SIGNAL};

    int64_t fp_offset;
    int64_t lr_offset;
    bool sp_is_cfa = sp->kind == UNWIND_SAME || (sp->kind == UNWIND_IS_OFFSET && !sp->offset);
    if (!sp_is_cfa || cfa->kind != UNWIND_IS_REGISTER ||
        !find_slot(&row->registers[UNWIND_REGISTER_FP], UNWIND_REGISTER_FP, &fp_offset) ||
        !find_slot(pc, UNWIND_REGISTER_LR, &lr_offset))
        return complex_rule;

    if (cfa->number == UNWIND_REGISTER_SP && cfa->offset >= 0)
        return unwind_rule_of(UNWIND_SP, cfa->offset, fp_offset, lr_offset);
    if (cfa->number == UNWIND_REGISTER_FP)
        return unwind_rule_of(UNWIND_FP, cfa->offset, fp_offset, lr_offset);
    return complex_rule;
}

unsigned unwind_signal_register(unsigned index)
{
    return index;
}
