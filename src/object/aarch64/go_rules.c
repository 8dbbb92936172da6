/*
 * A Go frame has the return address at sp, and the caller's fp just below. That holds until a
 * function of the runtime moves to another stack. From there on, the way back is in fp, in the
 * goroutine's saved state, or in what the function left on the new stack.
 */
#include "object/aarch64/decode.h"
#include "object/go/roles.h"
#include "object/go/rules.h"
#include "unwind/snapshot.h"

enum {
    GOROUTINE_REGISTER = 28,
    CALLERS_LR_REGISTER = 3, /* in which a prologue hands lr to morestack */
    /* systemstack loads g.m, m.gsignal, m.g0, and then m.curg. */
    LOADS_FROM_THREAD_TO_RUNNING = 3,
};

struct visit {
    const struct pclntab *table;
    const struct go_function *function;
    enum go_role role;
    go_rule_visitor *emit;
    void *context;

    int32_t own_size; /* of the frame that the prologue makes; assembly may add to it later */
    union unwind_rule resume; /* leads back to the goroutine, or is UNWIND_DEAD_END */
    unsigned returns;         /* how many have been passed */
    bool is_switched;
};

static bool decode_in(const struct visit *visit, const struct go_function *function, uint64_t at,
                      struct instruction *instruction)
{
    return at < function->end && at - function->start < GO_MAX_SWITCHER_BYTES &&
           instruction_at(visit->table->object, at, instruction);
}

/* In words: m.curg. 0 if the code is not as expected. */
static int64_t find_running_goroutine(const struct visit *visit, const struct go_function *function)
{
    unsigned thread = REGISTER_NONE;
    unsigned loads = 0;
    struct instruction load;
    for (uint64_t at = function->start; decode_in(visit, function, at, &load);
         at += INSTRUCTION_BYTES) {
        if (load.operation != OPERATION_LOAD)
            continue;
        if (load.base == GOROUTINE_REGISTER && load.immediate == UNWIND_GOROUTINE_THREAD_AT)
            thread = load.first;
        else if (load.base == thread && ++loads == LOADS_FROM_THREAD_TO_RUNNING)
            return load.immediate / UNWIND_WORD;
    }
    return 0;
}

/* In words: g.sched.lr, from the code of morestack. 0 if that is not as expected. */
static int64_t find_saved_lr(const struct visit *visit)
{
    struct instruction store;
    for (uint64_t at = visit->function->start; decode_in(visit, visit->function, at, &store);
         at += INSTRUCTION_BYTES) {
        if (store.operation == OPERATION_STORE && store.base == GOROUTINE_REGISTER &&
            store.first == CALLERS_LR_REGISTER)
            return store.immediate / UNWIND_WORD;
    }
    return 0;
}

static union unwind_rule find_resume_rule(const struct visit *visit)
{
    struct go_function systemstack;
    int64_t running = go_find_systemstack(visit->table, visit->function, &systemstack)
                          ? find_running_goroutine(visit, &systemstack)
                          : 0;
    int64_t saved_lr = visit->role == GO_GROWS_STACK ? find_saved_lr(visit) : 0;
    if (running <= 0 || saved_lr != (uint8_t)saved_lr ||
        (visit->role == GO_GROWS_STACK && !saved_lr))
        return (union unwind_rule){.kind = UNWIND_DEAD_END};
    return (union unwind_rule){
        .kind = UNWIND_SYSTEM_STACK, .slot = (int16_t)running, .extra = (uint8_t)saved_lr};
}

static union unwind_rule rule_by_size(const struct visit *visit, int32_t size, bool has_saved_fp)
{
    if (visit->role == GO_INJECTED)
        return (union unwind_rule){.kind = UNWIND_INJECTED, .cfa_offset = size};

    int64_t lr_offset = size >= visit->own_size ? -(int64_t)visit->own_size : 0;
    union unwind_rule rule = unwind_rule_of(
        UNWIND_SP, size, lr_offset && has_saved_fp ? lr_offset - UNWIND_WORD : 0, lr_offset);
    if (rule.kind == UNWIND_SP)
        return rule;
    return (union unwind_rule){
        .kind = UNWIND_GOROUTINE, .cfa_offset = size, .extra = UNWIND_GO_FRAME_AT_SP};
}

static union unwind_rule rule_when_switched(const struct visit *visit,
                                            const struct instruction *instruction, int32_t size)
{
    if (visit->role == GO_LEAVES_FOR_GOOD)
        return (union unwind_rule){.kind = UNWIND_ROOT};
    if (visit->role == GO_CALLS_C && instruction->operation == OPERATION_CALL_REGISTER)
        return (union unwind_rule){.kind = UNWIND_GOROUTINE, .cfa_offset = size};

    /* After its first return comes the part of asmcgocall that is on the system stack already. */
    if (visit->role == GO_GROWS_STACK || visit->role == GO_USES_SYSTEM_STACK ||
        (visit->role == GO_CALLS_C && !visit->returns)) {
        union unwind_rule rule = visit->resume;
        rule.cfa_offset = size;
        return rule;
    }

    int64_t cfa_offset = (int64_t)visit->own_size + UNWIND_WORD;
    union unwind_rule rule = unwind_rule_of(UNWIND_FP, cfa_offset, -cfa_offset, -visit->own_size);
    return size && rule.kind == UNWIND_FP ? rule : (union unwind_rule){.kind = UNWIND_DEAD_END};
}

static bool moves_sp(const struct instruction *instruction)
{
    return instruction_writes(instruction, REGISTER_SP) && instruction->base != REGISTER_SP;
}

/* Whether the instruction at `at`, which sets sp, is the last to do so before a return. */
static bool switches_back(const struct visit *visit, uint64_t at)
{
    struct instruction instruction;
    while (decode_in(visit, visit->function, at += INSTRUCTION_BYTES, &instruction) &&
           !moves_sp(&instruction)) {
        if (instruction.operation == OPERATION_RETURN)
            return true;
    }
    return false;
}

static void emit_switcher(struct visit *visit, uint64_t start, uint64_t end, int32_t size)
{
    bool is_frameless = visit->role == GO_LEAVES_FOR_GOOD || visit->role == GO_GROWS_STACK;
    struct instruction instruction;
    for (uint64_t at = start; at < end && decode_in(visit, visit->function, at, &instruction);
         at += INSTRUCTION_BYTES) {
        /* A call without a frame gives up lr. */
        visit->is_switched |= is_frameless && instruction_is_call(&instruction);
        visit->emit(visit->context, at + INSTRUCTION_BYTES,
                    visit->is_switched ? rule_when_switched(visit, &instruction, size)
                                       : rule_by_size(visit, size, at > start));

        if (moves_sp(&instruction))
            visit->is_switched = !visit->is_switched || !switches_back(visit, at);
        if (instruction.operation == OPERATION_RETURN) {
            visit->returns++;
            /* In clone, the child's code follows the parent's. */
            visit->is_switched = visit->role == GO_LEAVES_FOR_GOOD;
        }
    }
    visit->emit(visit->context, end, (union unwind_rule){.kind = UNWIND_DEAD_END});
}

static void emit_run(struct visit *visit, uint64_t start, uint64_t end, int32_t size)
{
    struct instruction first;
    if (visit->role == GO_ROOT) {
        visit->emit(visit->context, end, (union unwind_rule){.kind = UNWIND_ROOT});
    } else if (visit->role == GO_ORDINARY && size > 0 && !visit->own_size) {
        /* A frame made by hand, as crosscall2's, is left to code_infer_rule(). */
        visit->emit(visit->context, end, (union unwind_rule){.kind = UNWIND_NO_RULE});
    } else if (size < 0) {
        visit->emit(visit->context, end, (union unwind_rule){.kind = UNWIND_DEAD_END});
    } else if (visit->role == GO_LEAVES_FOR_GOOD || visit->function->writes_sp ||
               (visit->table->format == PCLNTAB_GO_1_16 &&
                visit->function->end - visit->function->start <= GO_MAX_SWITCHER_BYTES)) {
        emit_switcher(visit, start, end, size);
    } else {
        /* A small frame is made first, and then gets the caller's fp. */
        if (instruction_at(visit->table->object, start, &first) &&
            first.operation == OPERATION_STORE && first.first == REGISTER_FP)
            visit->emit(visit->context, start + INSTRUCTION_BYTES,
                        rule_by_size(visit, size, false));
        visit->emit(visit->context, end, rule_by_size(visit, size, true));
    }
}

/* The first size that the frame has, if one of the two instructions before that saves lr. */
static int32_t find_own_size(const struct pclntab *table, const struct go_function *function)
{
    struct go_run run = go_run_before(table, function, function->frame_sizes);
    uint64_t start;
    do {
        start = run.end;
        if (start >= function->end || !go_run_next(&run))
            return 0;
    } while (run.value <= 0);

    struct instruction store;
    for (uint64_t back = 1; back <= 2; back++) {
        if (instruction_at(table->object, start - back * INSTRUCTION_BYTES, &store) &&
            store.operation == OPERATION_STORE &&
            (store.first == REGISTER_LR || store.second == REGISTER_LR))
            return run.value;
    }
    return 0;
}

void go_rules_visit(const struct pclntab *table, const struct go_function *function,
                    go_rule_visitor *emit, void *context)
{
    struct visit visit = {.table = table,
                          .function = function,
                          .role = go_role_of(function),
                          .own_size = find_own_size(table, function),
                          .emit = emit,
                          .context = context};
    if (visit.role == GO_GROWS_STACK || visit.role == GO_USES_SYSTEM_STACK ||
        visit.role == GO_CALLS_C)
        visit.resume = find_resume_rule(&visit);

    struct go_run run = go_run_before(table, function, function->frame_sizes);
    for (uint64_t start = run.end; start < function->end && go_run_next(&run); start = run.end)
        emit_run(&visit, start, MIN(run.end, function->end), run.value);
}
