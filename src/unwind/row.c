#include "unwind/row.h"

#include "unwind/expression.h"

struct frame {
    const struct unwind_registers *registers;
    struct unwind_memory *memory;
    const uint64_t *cfa; /* NULL while it is being found */
};

static unsigned sp_number(const struct unwind_registers *registers)
{
    return registers->are_i386 ? UNWIND_I386_SP : UNWIND_REGISTER_SP;
}

/* The stack is read 8 bytes at a time whatever the process, and sums do not wrap by themselves. */
static uint64_t narrow(const struct unwind_registers *registers, uint64_t value)
{
    return registers->are_i386 ? (uint32_t)value : value;
}

/* What the location says, before any load from the stack. */
static enum unwind_stop evaluate(const struct frame *frame, const struct unwind_location *location,
                                 uint64_t *value)
{
    switch (location->kind) {
    case UNWIND_AT_OFFSET:
    case UNWIND_IS_OFFSET:
        if (!frame->cfa)
            return UNWIND_BAD_UNWIND_INFO;
        *value = *frame->cfa + location->offset;
        return UNWIND_CONTINUE;
    case UNWIND_IS_REGISTER:
        if (!unwind_register(frame->registers, location->number, value))
            return UNWIND_BAD_UNWIND_INFO;
        *value += location->offset;
        return UNWIND_CONTINUE;
    case UNWIND_AT_EXPRESSION:
    case UNWIND_IS_EXPRESSION: {
        enum unwind_stop stop = unwind_expression_evaluate(location, frame->registers,
                                                           frame->memory, frame->cfa, value);
        if (stop == UNWIND_CONTINUE)
            *value = narrow(frame->registers, *value);
        return stop;
    }
    default:
        return UNWIND_BAD_UNWIND_INFO;
    }
}

static enum unwind_stop recover(const struct frame *frame, const struct unwind_location *location,
                                unsigned number, uint64_t *value)
{
    if (location->kind == UNWIND_SAME && number == sp_number(frame->registers)) {
        *value = *frame->cfa;
        return UNWIND_CONTINUE;
    }

    bool same = location->kind == UNWIND_SAME;
    if (!same) {
        enum unwind_stop stop = evaluate(frame, location, value);
        bool saved = location->kind == UNWIND_AT_OFFSET || location->kind == UNWIND_AT_EXPRESSION;
        if (stop != UNWIND_CONTINUE || !saved || unwind_read(frame->memory, *value, value))
            return stop;

        /* A slot below sp has been popped into its register already. */
        same = !frame->registers->after_call &&
               *value < frame->registers->values[sp_number(frame->registers)];
        if (!same)
            return UNWIND_UNREADABLE_STACK;
    }
    return number != UNWIND_REGISTER_PC && unwind_register(frame->registers, number, value)
               ? UNWIND_CONTINUE
               : UNWIND_BAD_UNWIND_INFO;
}

enum unwind_stop unwind_row_step(const struct unwind_row *row, struct unwind_registers *registers,
                                 struct unwind_memory *memory)
{
    if (row->registers[UNWIND_REGISTER_PC].kind == UNWIND_UNDEFINED)
        return UNWIND_COMPLETE;

    uint64_t cfa;
    struct frame frame = {.registers = registers, .memory = memory};
    enum unwind_stop stop = evaluate(&frame, &row->cfa, &cfa);
    if (stop != UNWIND_CONTINUE)
        return stop;
    frame.cfa = &cfa;

    struct unwind_registers caller = {.after_call = !row->is_signal_frame,
                                      .are_i386 = registers->are_i386};
    for (unsigned number = 0; number < UNWIND_REGISTER_COUNT; number++) {
        uint64_t value;
        stop = recover(&frame, &row->registers[number], number, &value);
        if (stop == UNWIND_CONTINUE) {
            caller.values[number] = narrow(registers, value);
            caller.known |= UINT64_C(1) << number;
        } else if (number == UNWIND_REGISTER_PC || number == sp_number(registers)) {
            return stop;
        }
    }

    if (caller.are_i386)
        caller.values[UNWIND_I386_PC] = caller.values[UNWIND_REGISTER_PC];
#if UNWIND_HAS_LINK_REGISTER
    if (caller.after_call) {
        caller.values[UNWIND_REGISTER_PC] =
            unwind_return_address(caller.values[UNWIND_REGISTER_PC]);
        caller.known &= ~(UINT64_C(1) << UNWIND_REGISTER_LR);
    }
#endif
    if (!caller.values[UNWIND_REGISTER_PC])
        return row->is_signal_frame ? UNWIND_NO_UNWIND_INFO : UNWIND_NULL_RETURN;
    *registers = caller;
    return UNWIND_CONTINUE;
}

void unwind_row_of_signal_frame(struct unwind_row *row)
{
    *row = (struct unwind_row){.cfa = {.kind = UNWIND_IS_REGISTER, .number = UNWIND_REGISTER_SP},
                               .is_signal_frame = true};
    for (unsigned i = 0; i < UNWIND_REGISTER_COUNT; i++)
        row->registers[unwind_signal_register(i)] = (struct unwind_location){
            .kind = UNWIND_AT_OFFSET,
            .offset = (int64_t)(UNWIND_SIGNAL_REGISTERS_AT + i * sizeof(uint64_t))};
}
