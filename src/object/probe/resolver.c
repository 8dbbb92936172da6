/* Follows every path through an IFUNC's resolver. */
#include "object/probe/resolver.h"

uint64_t resolver_constant(struct resolver *resolver, uint64_t value)
{
    size_t i = 0;
    while (i < resolver->constants.count && resolver->constants.items[i] != value)
        i++;
    if (i == resolver->constants.count && i < RESOLVER_MAX_CONSTANTS)
        vector_push(&resolver->constants, value);
    return UINT64_C(1) << i;
}

uint64_t resolver_slot(struct resolver *resolver, uint64_t slot)
{
    struct probe_callee callee;
    return probe_file_slot(resolver->file, slot, &callee)
               ? resolver_constant(resolver, callee.address)
               : RESOLVER_UNKNOWN;
}

static void flow_to(struct resolver *resolver, uint64_t address, const struct resolver_state *state)
{
    struct resolver_state *known = table_get_pointer(&resolver->states, address);
    if (!known) {
        known = xcalloc(1, sizeof(*known));
        table_set_pointer(&resolver->states, address, known);
    }

    uint64_t news = 0;
    for (size_t i = 0; i < RESOLVER_REGISTERS; i++) {
        news |= state->registers[i] & ~known->registers[i];
        known->registers[i] |= state->registers[i];
    }
    if (news)
        vector_push(&resolver->pending, address);
}

static void visit(struct resolver *resolver, uint64_t address)
{
    struct resolver_state state =
        *(struct resolver_state *)table_get_pointer(&resolver->states, address);
    struct step step;
    if (!step_decode(resolver->file->object, address, &step) ||
        (step.kind == STEP_JUMP && !step.target)) {
        resolver->returned |= RESOLVER_UNKNOWN;
        return;
    }

    resolver_apply(resolver, &step, &state);
    if (step.kind == STEP_RETURN)
        resolver->returned |= state.registers[0];
    if (step.kind == STEP_JUMP || step.kind == STEP_BRANCH)
        flow_to(resolver, step.target, &state);

    bool never_returns =
        step.kind == STEP_CALL &&
        step.next == probe_file_range(resolver->file, resolver->function, address).end;
    if (!instruction_ends_flow(&step.instruction) && !never_returns)
        flow_to(resolver, step.next, &state);
}

struct error *probe_resolver_results(struct probe_file *file, struct probe_function function,
                                     probe_address_list *results)
{
    struct resolver resolver = {.file = file, .function = function};
    struct resolver_state start;
    for (size_t i = 0; i < RESOLVER_REGISTERS; i++)
        start.registers[i] = RESOLVER_UNKNOWN;

    flow_to(&resolver, function.address, &start);
    for (int steps = 0; resolver.pending.count && steps < PROBE_MAX_INSTRUCTIONS; steps++)
        visit(&resolver, resolver.pending.items[--resolver.pending.count]);

    uint64_t unusable = RESOLVER_UNKNOWN | resolver_constant(&resolver, 0);
    bool is_known = resolver.returned && !(resolver.returned & unusable) && !resolver.pending.count;
    for (size_t i = 0; is_known && i < resolver.constants.count; i++) {
        if (resolver.returned & UINT64_C(1) << i)
            vector_push(results, resolver.constants.items[i]);
    }

    table_for_each (entry, &resolver.states)
        free(entry->pointer);
    table_deinit(&resolver.states);
    vector_deinit(&resolver.pending);
    vector_deinit(&resolver.constants);
    return is_known ? NULL : error_new("its resolver's code does not show all that it can return");
}
