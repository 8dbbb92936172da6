/* The part of test_cfi.c that is about x86-64. */
#pragma once

#include "tests/unit/unwind/cfi_answer.h"

/* A CIE's return register, augmentation data and program: CFA = sp + 8, with the pc just below. */
#define CIE_TAIL "\x10\x01\x03\x0c\x07\x08\x90\x01\0\0"

static union unwind_rule expected_cfa(const struct operations *list)
{
    const Dwarf_Op *items = list->items;
    union unwind_rule rule = {.kind = UNWIND_COMPLEX, .cfa_offset = (int32_t)items[0].number};
    bool indirect = list->count >= 2 && items[1].atom == DW_OP_deref;

    if (items[0].atom == DW_OP_bregx) {
        rule.cfa_offset = (int32_t)items[0].number2;
        if (items[0].number == UNWIND_REGISTER_SP && rule.cfa_offset > 0)
            rule.kind = UNWIND_SP;
        else if (items[0].number == UNWIND_REGISTER_FP)
            rule.kind = UNWIND_FP;
    } else if (items[0].atom == DW_OP_breg7 && list->count == 9 && items[1].atom == DW_OP_breg16) {
        rule.kind = UNWIND_PLT;
        rule.extra = items[4].atom - DW_OP_lit0;
    } else if (indirect && items[0].atom == DW_OP_breg7 && list->count <= 3) {
        rule.kind = UNWIND_SP_INDIRECT;
        rule.extra = list->count == 3 ? items[2].number : 0;
    } else if (indirect && items[0].atom == DW_OP_breg6 && list->count == 2) {
        rule.kind = UNWIND_FP_INDIRECT;
    }
    return rule;
}

static union unwind_rule expected_rule(const struct answer *answer)
{
    const struct operations *pc = &answer->registers[UNWIND_REGISTER_PC];
    const struct operations *sp = &answer->registers[UNWIND_REGISTER_SP];
    const struct operations *fp = &answer->registers[UNWIND_REGISTER_FP];
    if (!pc->count)
        return (union unwind_rule){.kind = UNWIND_ROOT};
    if (answer->is_signal_frame)
        return (union unwind_rule){.kind = UNWIND_SIGNAL};

    union unwind_rule rule = expected_cfa(&answer->cfa);
    rule.fp_offset = (int16_t)saved_offset(fp);
    bool sp_is_cfa = sp->count == 2 && sp->items[1].atom == DW_OP_stack_value;
    bool fp_fits = rule.kind == UNWIND_FP_INDIRECT
                       ? fp->count == 2 && fp->items[1].atom == DW_OP_breg6
                       : !fp->count || rule.fp_offset;
    bool fits = rule.kind != UNWIND_COMPLEX && saved_offset(pc) == -8 && sp_is_cfa && fp_fits;
    return fits ? rule : (union unwind_rule){.kind = UNWIND_COMPLEX};
}
