#include "capture/user_stack.h"

#include "capture/kernel_pages.h"
#include "capture/registers.h"
#include "object/code.h"

struct code_view {
    const struct mappings *mappings;
    const struct rule_listener *listener;
};

static enum unwind_stop find_rule(void *context, const struct unwind_state *state,
                                  union unwind_rule *rule)
{
    const struct code_view *view = context;
    uint64_t address = unwind_lookup_address(state);
    const struct mapping *mapping = mappings_find(view->mappings, address);
    if (!mapping || mapping->kernel_page)
        return UNWIND_UNKNOWN_MAPPING;
    if (!mapping->module)
        return UNWIND_CONTINUE;

    struct unwind_table *table = module_table(mapping->module);
    if (!table || !code_is_native(mapping->module->object))
        return UNWIND_UNREADABLE_FILE;

    bool inferred;
    uint64_t offset = mapping_offset_of(mapping, address);
    *rule = unwind_table_rule(table, offset, state->after_call, &inferred);
    if (view->listener)
        view->listener->on_rule(view->listener->context, mapping->module, offset, *rule, inferred);
    return UNWIND_CONTINUE;
}

static bool find_row(void *context, uint64_t address, struct unwind_row *row)
{
    const struct code_view *view = context;
    const struct mapping *mapping = mappings_find(view->mappings, address);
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
    const struct code_view *view = context;
    uint64_t address = unwind_lookup_address(state);
    if (!mappings_find(view->mappings, address))
        return UNWIND_UNKNOWN_MAPPING;

    struct unwind_row row;
    *rule = (union unwind_rule){.kind = UNWIND_COMPLEX};
    return find_32_bit_row(context, address, &row) ? UNWIND_CONTINUE : UNWIND_UNSUPPORTED_ABI;
}

/*
 * The kernel may have unwound a frame with the rules of code that had been replaced. That frame's
 * own address is right, and the callers found from it are not to be trusted.
 */
static bool cut_at_stale_frame(const struct mappings *mappings, uint32_t view_version,
                               struct unwind_stack *stack)
{
    for (size_t i = 0; view_version != mappings->version && i < stack->count; i++) {
        const struct mapping *mapping = mappings_find(mappings, stack->addresses[i]);
        if (!mapping || mapping->replaced_version > view_version) {
            stack->count = i + 1;
            return true;
        }
    }
    return false;
}

static enum unwind_stop resolve(const struct raw_sample *sample, struct process *process,
                                const struct rule_listener *listener, struct unwind_stack *stack)
{
    stack->count = MIN(sample->user_count, UNWIND_MAX_FRAMES);
    if (stack->count)
        memcpy(stack->addresses, sample->user_frames, stack->count * sizeof(*stack->addresses));
    if (stack->count && sample->stack_pointers)
        memcpy(stack->stack_pointers, sample->stack_pointers,
               stack->count * sizeof(*stack->stack_pointers));
    if (cut_at_stale_frame(&process->mappings, sample->view_version, stack))
        return UNWIND_STALE_MAPPING;
    if (sample->stop != UNWIND_NEEDS_HOST)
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

    struct code_view view = {&process->mappings, listener};
    struct unwind_memory memory = sample->memory;
    registers.vector_granules = registers_vector_granules();
    struct unwind_code code = {&view, find_rule, find_row};
    if (sample->is_32_bit)
        code = (struct unwind_code){&view, find_32_bit_rule, find_32_bit_row};
    else
        kernel_pages_leave(&process->mappings, &memory, &registers);
    if (memory.detours && memory.detours->is_after_breakpoint && !sample->is_32_bit)
        kernel_pages_undo_breakpoint(&process->mappings, &memory, &registers);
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
                         stop == UNWIND_STACK_COPY_ENDED || stop == UNWIND_COMPLETE;
    if (!has_no_caller || !stack->count || stack->count > 1 + UNWIND_HAS_LINK_REGISTER)
        return false;

    const struct mapping *mapping = mappings_find(mappings, stack->addresses[0]);
    const struct object *object = mapping && mapping->module ? mapping->module->object : NULL;
    uint64_t address;
    return object &&
           object_address_of(object, mapping_offset_of(mapping, stack->addresses[0]), &address) &&
           code_is_after_clone(object, address);
}

enum unwind_stop user_stack_resolve(const struct raw_sample *sample, struct process *process,
                                    const struct rule_listener *listener,
                                    struct unwind_stack *stack)
{
    enum unwind_stop stop = resolve(sample, process, listener, stack);
    if (!is_newborn(&process->mappings, stack, stop))
        return stop;
    stack->count = 1;
    return UNWIND_COMPLETE;
}
