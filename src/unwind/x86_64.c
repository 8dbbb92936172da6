/* Recognises the rows that compilers, linkers and well-known assembly write on x86-64. */
#include <dwarf.h>

#include "unwind/expression.h"

enum {
    MAX_OPERATIONS = 9,
    OP_SP = DW_OP_breg0 + UNWIND_REGISTER_SP,
    OP_FP = DW_OP_breg0 + UNWIND_REGISTER_FP,
    OP_PC = DW_OP_breg0 + UNWIND_REGISTER_PC,
    ANY_LITERAL = 0,
};

static const union unwind_rule complex_rule = {.kind = UNWIND_COMPLEX};

/* Whether the expression is exactly these operations, which it then leaves in `found`. */
static bool matches(const struct unwind_location *location, const uint8_t *codes, size_t count,
                    struct unwind_operation *found)
{
    size_t position = 0;
    for (size_t i = 0; i < count; i++) {
        if (!unwind_expression_next(location, &position, &found[i]))
            return false;
        bool literal = found[i].code >= DW_OP_lit0 && found[i].code <= DW_OP_lit31;
        if (codes[i] == ANY_LITERAL ? !literal : found[i].code != codes[i])
            return false;
    }
    return position == location->expression_size;
}

#define MATCHES(location, found, ...) \
    matches(location, (const uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__}), found)

static union unwind_rule make_rule(enum unwind_rule_kind kind, int64_t offset, uint64_t extra)
{
    if (offset != (int32_t)offset || extra > UINT8_MAX)
        return complex_rule;
    return (union unwind_rule){.kind = kind, .cfa_offset = (int32_t)offset, .extra = extra};
}

static union unwind_rule cfa_rule(const struct unwind_location *cfa)
{
    if (cfa->kind == UNWIND_IS_REGISTER) {
        if (cfa->number == UNWIND_REGISTER_SP && cfa->offset > 0)
            return make_rule(UNWIND_SP, cfa->offset, 0);
        return cfa->number == UNWIND_REGISTER_FP ? make_rule(UNWIND_FP, cfa->offset, 0)
                                                 : complex_rule;
    }
    if (cfa->kind != UNWIND_IS_EXPRESSION)
        return complex_rule;

    struct unwind_operation found[MAX_OPERATIONS];
    if (MATCHES(cfa, found, OP_SP, DW_OP_deref))
        return make_rule(UNWIND_SP_INDIRECT, (int64_t)found[0].operand, 0);
    if (MATCHES(cfa, found, OP_SP, DW_OP_deref, DW_OP_plus_uconst))
        return make_rule(UNWIND_SP_INDIRECT, (int64_t)found[0].operand, found[2].operand);
    if (MATCHES(cfa, found, OP_SP, DW_OP_deref, DW_OP_plus_uconst, DW_OP_deref,
                DW_OP_plus_uconst) &&
        !found[2].operand)
        return make_rule(UNWIND_PARENT_STACK, (int64_t)found[0].operand, found[4].operand);
    if (MATCHES(cfa, found, OP_FP, DW_OP_deref))
        return make_rule(UNWIND_FP_INDIRECT, (int64_t)found[0].operand, 0);
    if (MATCHES(cfa, found, OP_SP, OP_PC, DW_OP_lit15, DW_OP_and, ANY_LITERAL, DW_OP_ge, DW_OP_lit3,
                DW_OP_shl, DW_OP_plus) &&
        !found[1].operand)
        return make_rule(UNWIND_PLT, (int64_t)found[0].operand, found[4].code - DW_OP_lit0);
    return complex_rule;
}

static bool is_saved_at(const struct unwind_location *location, uint8_t base, uint64_t offset)
{
    struct unwind_operation found[1];
    return location->kind == UNWIND_AT_EXPRESSION && MATCHES(location, found, base) &&
           found[0].operand == offset;
}

/*
 * A function that calls on another stack poses as a signal frame, as in OCaml, or debuggers would
 * refuse the jump in sp. Its caller has made an ordinary call.
 */
static union unwind_rule as_signal_frame(union unwind_rule rule)
{
    if (rule.kind == UNWIND_SP)
        return make_rule(UNWIND_INJECTED, rule.cfa_offset, 0);
    return rule.kind == UNWIND_SP_INDIRECT || rule.kind == UNWIND_PARENT_STACK ? rule
                                                                               : complex_rule;
}

union unwind_rule unwind_row_to_rule(const struct unwind_row *row)
{
    const struct unwind_location *pc = &row->registers[UNWIND_REGISTER_PC];
    const struct unwind_location *sp = &row->registers[UNWIND_REGISTER_SP];
    const struct unwind_location *fp = &row->registers[UNWIND_REGISTER_FP];

    if (pc->kind == UNWIND_UNDEFINED)
        return make_rule(UNWIND_ROOT, 0, 0);
    if (row->is_signal_frame && is_saved_at(pc, OP_SP, UNWIND_SIGNAL_PC_AT) &&
        is_saved_at(sp, OP_SP, UNWIND_SIGNAL_SP_AT) && is_saved_at(fp, OP_SP, UNWIND_SIGNAL_FP_AT))
        return make_rule(UNWIND_SIGNAL, 0, 0);

    bool sp_is_cfa = sp->kind == UNWIND_SAME || (sp->kind == UNWIND_IS_OFFSET && !sp->offset);
    if (pc->kind != UNWIND_AT_OFFSET || pc->offset != -8 || !sp_is_cfa)
        return complex_rule;

    union unwind_rule rule = cfa_rule(&row->cfa);
    if (row->is_signal_frame)
        rule = as_signal_frame(rule);
    if (rule.kind == UNWIND_COMPLEX)
        return rule;
    if (rule.kind == UNWIND_FP_INDIRECT)
        return is_saved_at(fp, OP_FP, 0) ? rule : complex_rule;
    if (fp->kind == UNWIND_SAME || fp->kind == UNWIND_UNDEFINED)
        return rule;
    if (fp->kind != UNWIND_AT_OFFSET || !fp->offset || fp->offset != (int16_t)fp->offset)
        return complex_rule;

    rule.fp_offset = (int16_t)fp->offset;
    return rule;
}

unsigned unwind_signal_register(unsigned index)
{
    static const uint8_t order[UNWIND_REGISTER_COUNT] = {8, 9, 10, 11, 12, 13, 14, 15, 5,
                                                         4, 6, 3,  1,  0,  2,  7,  16};
    return order[index];
}
