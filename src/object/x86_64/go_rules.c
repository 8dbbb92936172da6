/*
 * Go's frame sizes hold until a function of the runtime moves to another stack. From there on, the
 * way back is in the frame pointer, or in what the function left on the new stack.
 */
#include "object/go/roles.h"
#include "object/go/rules.h"
#include "object/x86_64/decode.h"
#include "unwind/snapshot.h"

enum {
    /* Where asmcgocall keeps the goroutine's depth, in the releases that give it no frame. */
    FRAMELESS_DEPTH_AT = 40,
};

struct visit {
    const struct object *object;
    enum go_role role;
    union unwind_rule resume; /* leads back to the goroutine, or is UNWIND_DEAD_END */
    go_rule_visitor *emit;
    void *context;
};

static bool decode_at(const struct visit *visit, uint64_t address, struct instruction *instruction)
{
    return instruction_decode(object_bytes_at(visit->object, address), instruction);
}

/* The address after the first instruction that loads or aligns sp, or the function's end. */
static uint64_t find_switch(const struct visit *visit, const struct go_function *function)
{
    struct instruction instruction;
    uint64_t end = MIN(function->end, function->start + GO_MAX_SWITCHER_BYTES);
    for (uint64_t at = function->start; at < end && decode_at(visit, at, &instruction);) {
        at += instruction.decoded.length;
        ZydisMnemonic mnemonic = instruction.decoded.mnemonic;
        if ((mnemonic == ZYDIS_MNEMONIC_MOV || mnemonic == ZYDIS_MNEMONIC_AND) &&
            is_register(&instruction.operands[0], ZYDIS_REGISTER_RSP))
            return at;
    }
    return function->end;
}

/* systemstack loads g from thread-local storage, then compares it with m.gsignal and m.curg. */
static union unwind_rule read_resume_rule(const struct visit *visit,
                                          const struct go_function *systemstack)
{
    int64_t constant = 0;
    int64_t tls_offset = 0;
    unsigned comparisons = 0;
    struct instruction instruction;
    uint64_t end = MIN(systemstack->end, systemstack->start + GO_MAX_SWITCHER_BYTES);
    for (uint64_t at = systemstack->start; at < end && decode_at(visit, at, &instruction);) {
        at += instruction.decoded.length;
        const ZydisDecodedOperand *source = &instruction.operands[1];
        bool is_move = instruction.decoded.mnemonic == ZYDIS_MNEMONIC_MOV;
        if (is_move && source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
            constant = source->imm.value.s;
        if (source->type != ZYDIS_OPERAND_TYPE_MEMORY)
            continue;

        int64_t offset = source->mem.disp.value;
        if (is_move && source->mem.segment == ZYDIS_REGISTER_FS)
            tls_offset = offset + (source->mem.base == ZYDIS_REGISTER_NONE ? 0 : constant);
        if (instruction.decoded.mnemonic == ZYDIS_MNEMONIC_CMP && ++comparisons == 2 &&
            tls_offset < 0 && tls_offset > INT32_MIN && offset > 0 &&
            offset / WORD < UNWIND_RETURNS_FROM_SAVED_SP)
            return (union unwind_rule){.kind = UNWIND_SYSTEM_STACK,
                                       .cfa_offset = (int32_t)tls_offset,
                                       .extra = offset / WORD};
    }
    return (union unwind_rule){.kind = UNWIND_DEAD_END};
}

static union unwind_rule find_resume_rule(const struct visit *visit, const struct pclntab *table,
                                          const struct go_function *function)
{
    struct go_function systemstack;
    if (!go_find_systemstack(table, function, &systemstack))
        return (union unwind_rule){.kind = UNWIND_DEAD_END};

    union unwind_rule rule = read_resume_rule(visit, &systemstack);
    if (rule.kind == UNWIND_SYSTEM_STACK && visit->role == GO_USES_SYSTEM_STACK)
        rule.extra |= UNWIND_RETURNS_FROM_SAVED_SP;
    return rule;
}

static void emit_by_size(const struct visit *visit, uint64_t start, uint64_t end, int32_t size)
{
    union unwind_rule rule = {.kind = visit->role == GO_INJECTED ? UNWIND_INJECTED : UNWIND_SP,
                              .cfa_offset = size + WORD};

    /* Some prologues make room first, and then save the frame pointer: mov %rbp, n(%rsp). */
    struct bytes code = bytes_slice(object_bytes_at(visit->object, start), 0, 4);
    if (code.data && (!memcmp(code.data, "\x48\x89\x6c\x24", code.size) ||
                      !memcmp(code.data, "\x48\x89\xac\x24", code.size)))
        visit->emit(visit->context, start + 1, rule);

    rule.fp_offset = size ? -2 * WORD : 0;
    visit->emit(visit->context, end, rule);
}

/* A call back into Go may move the goroutine's stack, so the fp that C saved is stale. */
static void emit_c_calls(const struct visit *visit, uint64_t start, uint64_t end, int32_t size,
                         union unwind_rule elsewhere)
{
    union unwind_rule rule = {.kind = UNWIND_GOROUTINE,
                              .cfa_offset = size ? 0 : FRAMELESS_DEPTH_AT,
                              .fp_offset = size ? -2 * WORD : 0,
                              .extra = size ? 2 * WORD : WORD};
    struct instruction instruction;
    end = MIN(end, start + GO_MAX_SWITCHER_BYTES);
    for (uint64_t at = start; at < end && decode_at(visit, at, &instruction);) {
        at += instruction.decoded.length;
        bool is_call = instruction.decoded.mnemonic == ZYDIS_MNEMONIC_CALL;
        visit->emit(visit->context, at, is_call ? rule : elsewhere);
    }
}

static void emit_switched(const struct visit *visit, uint64_t start, uint64_t end, int32_t size,
                          bool has_frame)
{
    union unwind_rule rule = visit->resume;
    if (visit->role == GO_LEAVES_FOR_GOOD)
        rule.kind = UNWIND_ROOT;
    else if (has_frame && !size)
        rule = (union unwind_rule){.kind = UNWIND_SP, .cfa_offset = WORD};
    else if (has_frame && visit->role != GO_GROWS_STACK)
        rule =
            (union unwind_rule){.kind = UNWIND_FP, .cfa_offset = 2 * WORD, .fp_offset = -2 * WORD};

    if (visit->role == GO_CALLS_C && (size || !has_frame))
        emit_c_calls(visit, start, end, size, rule);
    visit->emit(visit->context, end, rule);
}

void go_rules_visit(const struct pclntab *table, const struct go_function *function,
                    go_rule_visitor *emit, void *context)
{
    struct visit visit = {
        table->object, go_role_of(function), {.kind = UNWIND_DEAD_END}, emit, context};
    if (visit.role == GO_GROWS_STACK || visit.role == GO_USES_SYSTEM_STACK)
        visit.resume = find_resume_rule(&visit, table, function);

    bool switches = function->writes_sp || table->format == PCLNTAB_GO_1_16;
    uint64_t switched = switches ? find_switch(&visit, function) : function->end;
    bool has_frame = false;

    struct go_run run = go_run_before(table, function, function->frame_sizes);
    for (uint64_t start = run.end; start < function->end && go_run_next(&run); start = run.end) {
        uint64_t end = MIN(run.end, function->end);
        if (run.value < 0 || run.value > INT32_MAX - WORD)
            return;
        if (visit.role == GO_ROOT || visit.role == GO_SIGNAL_RETURN) {
            emit(context, end,
                 (union unwind_rule){.kind = visit.role == GO_ROOT ? UNWIND_ROOT : UNWIND_SIGNAL});
            continue;
        }

        if (start < switched) {
            has_frame = run.value;
            emit_by_size(&visit, start, MIN(end, switched), run.value);
        }
        if (end > switched)
            emit_switched(&visit, MAX(start, switched), end, run.value, has_frame);
    }
}
