/* The part of test_cfi.c that is about arm64. */
#pragma once

#include "tests/unit/unwind/cfi_answer.h"

/* A CIE's return register, augmentation data and program: CFA = sp, and lr is signed. */
#define CIE_TAIL "\x1e\x01\x03\x0c\x1f\0\x2d\0\0\0"

static union unwind_rule expected_rule(const struct answer *answer)
{
    const struct operations *pc = &answer->registers[UNWIND_REGISTER_PC];
    const struct operations *sp = &answer->registers[UNWIND_REGISTER_SP];
    const struct operations *fp = &answer->registers[UNWIND_REGISTER_FP];
    const Dwarf_Op *cfa = answer->cfa.items;
    bool is_lr = answer->return_register == UNWIND_REGISTER_LR;
    if (is_lr && !pc->count && pc->items)
        return (union unwind_rule){.kind = UNWIND_ROOT};

    bool sp_is_cfa = !sp->count || (sp->count == 2 && sp->items[1].atom == DW_OP_stack_value);
    bool fits = is_lr && sp_is_cfa && (!pc->count || saved_offset(pc)) &&
                (!fp->count || saved_offset(fp)) && cfa->atom == DW_OP_bregx &&
                (cfa->number == UNWIND_REGISTER_SP || cfa->number == UNWIND_REGISTER_FP);
    if (!fits)
        return (union unwind_rule){.kind = UNWIND_COMPLEX};
    return unwind_rule_of(cfa->number == UNWIND_REGISTER_SP ? UNWIND_SP : UNWIND_FP,
                          (int64_t)cfa->number2, saved_offset(fp), saved_offset(pc));
}
