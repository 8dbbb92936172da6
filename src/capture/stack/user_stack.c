#include "capture/stack/user_stack.h"

#include "capture/stack/kernel_pages.h"
#include "capture/stack/registers.h"
#include "object/code.h"

struct code_lookup {
    const struct mappings *mappings;
    const struct rule_listener *listener;
    const process_runtimes *runtimes;
    struct remote_runtime *stepper; /* or NULL */
    uint64_t callee;          /* the address of the frame before the one that is being looked up */
    uint64_t misdescribed_pc; /* where the code counts and not the CFI, or 0 */
};

/* Leaves the rule alone unless one of the process's runtimes knows the code. */
static void find_generated_rule(const struct code_lookup *lookup, const struct mapping *mapping,
                                const struct unwind_state *state, uint64_t callee,
                                union unwind_rule *rule)
{
    const struct process_runtime *owner = process_runtimes_stepper(lookup->runtimes, mapping);
    if (owner && lookup->stepper) {
        *rule = (union unwind_rule){.kind = UNWIND_RUNTIME, .extra = process_runtime_id(owner)};
        return;
    }
    vector_for_each (runtime, lookup->runtimes) {
        const struct runtime_type *type = runtime->module->runtime->type;
        if (type->find_rule)
            type->find_rule(state, process_runtime_is_in_loop(runtime, callee), rule);
    }
}

static enum unwind_stop step(void *context, const struct unwind_frame *frame,
                             struct unwind_state *caller)
{
    const struct code_lookup *lookup = context;
    return remote_runtime_step(lookup->stepper, frame, caller);
}

static enum unwind_stop find_rule(void *context, const struct unwind_state *state,
                                  union unwind_rule *rule)
{
    struct code_lookup *lookup = context;
    uint64_t address = unwind_lookup_address(state);
    uint64_t callee = lookup->callee;
    lookup->callee = address;

    const struct mapping *mapping = mappings_find(lookup->mappings, address);
    if (!mapping || mapping->kernel_page)
        return UNWIND_UNKNOWN_MAPPING;
    if (!mapping->module) {
        find_generated_rule(lookup, mapping, state, callee, rule);
        return UNWIND_CONTINUE;
    }

    struct unwind_table *table = module_table(mapping->module);
    if (!table || !code_is_native(mapping->module->object))
        return UNWIND_UNREADABLE_FILE;

    bool inferred;
    uint64_t offset = mapping_offset_of(mapping, address);
    *rule = unwind_table_rule(table, offset, state->after_call, &inferred);
    if (state->pc == lookup->misdescribed_pc && !state->after_call) {
        union unwind_rule from_code = unwind_table_infer(table, offset, false);
        if (from_code.kind == UNWIND_SP || from_code.kind == UNWIND_FP)
            *rule = from_code;
        return UNWIND_CONTINUE;
    }
    if (lookup->listener)
        lookup->listener->on_rule(lookup->listener->context, mapping->module, offset, *rule,
                                  inferred);
    return UNWIND_CONTINUE;
}

static bool find_row(void *context, uint64_t address, struct unwind_row *row)
{
    const struct code_lookup *lookup = context;
    const struct mapping *mapping = mappings_find(lookup->mappings, address);
    struct unwind_table *table = mapping && mapping->module ? module_table(mapping->module) : NULL;
    return table && unwind_table_row(table, mapping_offset_of(mapping, address), row);
}

/* The vDSO's signal trampolines have no byte of CFI before them, where a caller is looked up. */
static bool find_32_bit_row(void *context, uint64_t address, struct unwind_row *row)
{
    return find_row(context, address, row) ||
           (find_row(context, address + 1, row) && row->is_signal_frame);
}

/* Compact rules assume words of 8 bytes, and a guess might skip a caller: only full rows count. */
static enum unwind_stop find_32_bit_rule(void *context, const struct unwind_state *state,
                                         union unwind_rule *rule)
{
    const struct code_lookup *lookup = context;
    uint64_t address = unwind_lookup_address(state);
    if (!mappings_find(lookup->mappings, address))
        return UNWIND_UNKNOWN_MAPPING;

    struct unwind_row row;
    *rule = (union unwind_rule){.kind = UNWIND_COMPLEX};
    return find_32_bit_row(context, address, &row) ? UNWIND_CONTINUE : UNWIND_UNSUPPORTED_ABI;
}

/*
 * The kernel may have unwound a frame with the rules of code that had been replaced. That frame's
 * own address is right, and the callers found from it are not to be trusted.
 */
static bool cut_at_stale_frame(const struct mappings *mappings, uint32_t mapping_table_version,
                               struct unwind_stack *stack)
{
    for (size_t i = 0; mapping_table_version != mappings->version && i < stack->count; i++) {
        const struct mapping *mapping = mappings_find(mappings, stack->addresses[i]);
        if (!mapping || mapping->replaced_version > mapping_table_version) {
            stack->count = i + 1;
            return true;
        }
    }
    return false;
}

static enum unwind_stop resolve(const struct raw_sample *sample, struct process *process,
                                const struct rule_listener *listener,
                                struct remote_runtime *stepper, struct unwind_stack *stack)
{
    stack->count = MIN(sample->user_count, UNWIND_MAX_FRAMES);
    if (stack->count)
        memcpy(stack->addresses, sample->user_frames, stack->count * sizeof(*stack->addresses));
    if (stack->count && sample->stack_pointers)
        memcpy(stack->stack_pointers, sample->stack_pointers,
               stack->count * sizeof(*stack->stack_pointers));
    if (cut_at_stale_frame(&process->mappings, sample->mapping_table_version, stack))
        return UNWIND_STALE_MAPPING;
    if (sample->stop != UNWIND_NEEDS_USER_SPACE)
        return sample->stop;

    /* Until exec is done, the saved registers are those of a program that is gone. */
    uint64_t pc = sample->registers.values[UNWIND_REGISTER_PC];
    if (process->in_exec && sample->in_kernel && !mappings_find(&process->mappings, pc))
        return UNWIND_COMPLETE;
    process->in_exec = false;

    struct unwind_registers registers = sample->registers;
    if (sample->is_32_bit && !registers_narrow(&registers)) {
        stack->addresses[0] = pc;
        stack->count = 1;
        return UNWIND_UNSUPPORTED_ABI;
    }

    struct code_lookup lookup = {.mappings = &process->mappings,
                                 .listener = listener,
                                 .runtimes = &process->runtimes,
                                 .stepper = stepper,
                                 .callee = stack->count ? stack->addresses[stack->count - 1] : 0};
    struct unwind_memory memory = sample->memory;
    registers.vector_granules = registers_vector_granules();
    struct unwind_code code = {&lookup, find_rule, find_row, step};
    if (sample->is_32_bit)
        code = (struct unwind_code){&lookup, find_32_bit_rule, find_32_bit_row, NULL};
    else
        kernel_pages_leave(&process->mappings, &memory, &registers);
    if (memory.fixups && memory.fixups->is_after_breakpoint && !sample->is_32_bit)
        kernel_pages_undo_breakpoint(&process->mappings, &memory, &registers);

    enum unwind_stop stop = unwind_walk(&registers, &memory, &code, stack);
    if (stack->count != 1 || (stop != UNWIND_NULL_RETURN && stop != UNWIND_UNKNOWN_MAPPING))
        return stop;

    /* Hand-written CFI is often right only at calls, and not in epilogues or local subroutines. */
    lookup.misdescribed_pc = registers.values[UNWIND_REGISTER_PC];
    stack->count = 0;
    return unwind_walk(&registers, &memory, &code, stack);
}

/*
 * A new thread starts in code that it shares with its parent, but on a stack that has no caller. A
 * link register still names the parent's.
 */
static bool is_newborn(const struct mappings *mappings, const struct unwind_stack *stack,
                       enum unwind_stop stop)
{
    bool has_no_caller = stop == UNWIND_UNREADABLE_STACK || stop == UNWIND_UNKNOWN_MAPPING ||
                         stop == UNWIND_STACK_COPY_ENDED || stop == UNWIND_COMPLETE ||
                         stop == UNWIND_NULL_RETURN;
    if (!has_no_caller || !stack->count || stack->count > 1 + UNWIND_HAS_LINK_REGISTER)
        return false;

    const struct mapping *mapping = mappings_find(mappings, stack->addresses[0]);
    const struct object *object = mapping && mapping->module ? mapping->module->object : NULL;
    uint64_t address;
    return object &&
           object_address_of(object, mapping_offset_of(mapping, stack->addresses[0]), &address) &&
           code_is_after_clone(object, address);
}

static enum code_verdict judge_frame(const struct mappings *mappings,
                                     const struct unwind_stack *stack, size_t index)
{
    uint64_t address = stack->addresses[index];
    const struct mapping *mapping = mappings_find(mappings, address);
    struct unwind_table *table = mapping && mapping->module ? module_table(mapping->module) : NULL;
    if (!table || !code_is_native(mapping->module->object))
        return CODE_SILENT;
    return unwind_table_judge(table, mapping_offset_of(mapping, address), index > 0);
}

/*
 * Hand-made threads and fibers give their first function a return address that is null, or leads to
 * code that exits. But a stack is full of zeros and code addresses, and wrong CFI finds those too.
 * So it is a root only if the function's machine code has its return address in that very slot,
 * and no frame on the way has CFI that its code contradicts, which may have led to a dead frame.
 */
static bool is_fiber_root(const struct mappings *mappings, const struct unwind_stack *stack,
                          enum unwind_stop stop)
{
    size_t planted = stop == UNWIND_PLANTED_RETURN;
    if ((!planted && stop != UNWIND_NULL_RETURN) || stack->count <= planted)
        return false;

    size_t first = stack->count - planted - 1;
    if (judge_frame(mappings, stack, first) != CODE_CONFIRMS)
        return false;
    for (size_t i = 0; i < first; i++) {
        if (judge_frame(mappings, stack, i) == CODE_CONTRADICTS)
            return false;
    }
    return true;
}

enum unwind_stop user_stack_resolve(const struct raw_sample *sample, struct process *process,
                                    const struct rule_listener *listener,
                                    struct remote_runtime *stepper, struct unwind_stack *stack)
{
    enum unwind_stop stop = resolve(sample, process, listener, stepper, stack);
    if (!is_newborn(&process->mappings, stack, stop))
        return is_fiber_root(&process->mappings, stack, stop) ? UNWIND_COMPLETE : stop;
    stack->count = 1;
    return UNWIND_COMPLETE;
}
