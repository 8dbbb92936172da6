#include "unwind/expression.h"

#include <dwarf.h>

enum {
    STACK_SIZE = 32,
    MAX_STEPS = 256,
    REGISTER_VECTOR_GRANULES = 46, /* arm64's VG */
};

struct machine {
    uint64_t stack[STACK_SIZE];
    unsigned depth;
    enum unwind_stop stop;
};

/* An operand's size in bytes, with 0 for LEB128. */
struct operand_format {
    bool present;
    bool is_signed;
    unsigned size;
};

static struct operand_format operand_format(uint8_t code)
{
    if (code >= DW_OP_const1u && code <= DW_OP_const8s) {
        unsigned index = code - DW_OP_const1u;
        return (struct operand_format){true, index % 2, 1U << index / 2};
    }
    if ((code >= DW_OP_breg0 && code <= DW_OP_breg31) || code == DW_OP_consts)
        return (struct operand_format){true, true, 0};
    if (code == DW_OP_constu || code == DW_OP_plus_uconst || code == DW_OP_bregx)
        return (struct operand_format){true, false, 0};
    if (code == DW_OP_pick || code == DW_OP_deref_size)
        return (struct operand_format){true, false, 1};
    if (code == DW_OP_skip || code == DW_OP_bra)
        return (struct operand_format){true, true, 2};
    return (struct operand_format){0};
}

static bool read_operand(const struct unwind_location *location, size_t *position,
                         struct operand_format format, uint64_t *operand)
{
    unsigned bits = 0;
    for (bool more = format.present; more;) {
        if (*position >= location->expression_size || bits >= 64)
            return false;
        uint64_t byte = location->expression[(*position)++];
        *operand |= (format.size ? byte : byte & 0x7f) << bits;
        bits += format.size ? 8 : 7;
        more = format.size ? bits < format.size * 8 : byte & 0x80;
    }
    if (format.is_signed && bits && bits < 64 && *operand >> (bits - 1))
        *operand |= UINT64_MAX << bits;
    return true;
}

bool unwind_expression_next(const struct unwind_location *location, size_t *position,
                            struct unwind_operation *operation)
{
    if (*position >= location->expression_size)
        return false;
    uint8_t code = location->expression[(*position)++];
    *operation = (struct unwind_operation){.code = code};
    return read_operand(location, position, operand_format(code), &operation->operand) &&
           (code != DW_OP_bregx ||
            read_operand(location, position, operand_format(DW_OP_consts), &operation->offset));
}

static void fail(struct machine *machine, enum unwind_stop stop)
{
    if (machine->stop == UNWIND_CONTINUE)
        machine->stop = stop;
}

static void push(struct machine *machine, uint64_t value)
{
    if (machine->depth < STACK_SIZE)
        machine->stack[machine->depth++] = value;
    else
        fail(machine, UNWIND_BAD_UNWIND_INFO);
}

static uint64_t peek(struct machine *machine, uint64_t index)
{
    if (index < machine->depth)
        return machine->stack[machine->depth - 1 - index];
    fail(machine, UNWIND_BAD_UNWIND_INFO);
    return 0;
}

static uint64_t pop(struct machine *machine)
{
    uint64_t value = peek(machine, 0);
    machine->depth -= machine->depth > 0;
    return value;
}

static bool calculate(uint8_t code, uint64_t a, uint64_t b, uint64_t *result)
{
    int64_t signed_a = (int64_t)a;
    int64_t signed_b = (int64_t)b;
    if ((code == DW_OP_div || code == DW_OP_mod) && (!b || (signed_a == INT64_MIN && signed_b < 0)))
        return false;

    // clang-format off
    switch (code) {
    case DW_OP_plus:  *result = a + b; break;
    case DW_OP_minus: *result = a - b; break;
    case DW_OP_mul:   *result = a * b; break;
    case DW_OP_div:   *result = signed_a / signed_b; break;
    case DW_OP_mod:   *result = a % b; break;
    case DW_OP_and:   *result = a & b; break;
    case DW_OP_or:    *result = a | b; break;
    case DW_OP_xor:   *result = a ^ b; break;
    case DW_OP_shl:   *result = b < 64 ? a << b : 0; break;
    case DW_OP_shr:   *result = b < 64 ? a >> b : 0; break;
    case DW_OP_shra:  *result = signed_a >> (b < 64 ? b : 63); break;
    case DW_OP_eq:    *result = a == b; break;
    case DW_OP_ne:    *result = a != b; break;
    case DW_OP_lt:    *result = signed_a < signed_b; break;
    case DW_OP_le:    *result = signed_a <= signed_b; break;
    case DW_OP_gt:    *result = signed_a > signed_b; break;
    case DW_OP_ge:    *result = signed_a >= signed_b; break;
    default:          return false;
    }
    // clang-format on
    return true;
}

/* Moves the top entry down past `count` others. */
static void sink(struct machine *machine, unsigned count)
{
    peek(machine, count);
    for (unsigned i = 0; i < count && machine->stop == UNWIND_CONTINUE; i++) {
        uint64_t *upper = &machine->stack[machine->depth - 1 - i];
        uint64_t moved = upper[0];
        upper[0] = upper[-1];
        upper[-1] = moved;
    }
}

static void load(struct machine *machine, struct unwind_memory *memory, uint64_t size)
{
    uint64_t value = 0;
    if (!unwind_read(memory, pop(machine), &value))
        fail(machine, UNWIND_UNREADABLE_STACK);
    push(machine, size < sizeof(value) ? value & ((UINT64_C(1) << size * 8) - 1) : value);
}

static void push_register(struct machine *machine, const struct unwind_registers *registers,
                          uint64_t number, uint64_t offset)
{
    uint64_t value = number == REGISTER_VECTOR_GRANULES ? registers->vector_granules : 0;
    if (!value && !unwind_register(registers, number, &value))
        fail(machine, UNWIND_BAD_UNWIND_INFO);
    push(machine, value + offset);
}

static void work_on_stack(struct machine *machine, struct unwind_operation operation)
{
    uint64_t top;
    uint64_t result = 0;
    switch (operation.code) {
    case DW_OP_nop:
        break;
    case DW_OP_dup:
    case DW_OP_pick:
    case DW_OP_over:
        push(machine, peek(machine, operation.code == DW_OP_over ? 1 : operation.operand));
        break;
    case DW_OP_drop:
        pop(machine);
        break;
    case DW_OP_swap:
    case DW_OP_rot:
        sink(machine, operation.code == DW_OP_swap ? 1 : 2);
        break;
    case DW_OP_plus_uconst:
        push(machine, pop(machine) + operation.operand);
        break;
    case DW_OP_not:
        push(machine, ~pop(machine));
        break;
    case DW_OP_neg:
    case DW_OP_abs:
        top = pop(machine);
        push(machine, operation.code == DW_OP_neg || (int64_t)top < 0 ? -top : top);
        break;
    default:
        top = pop(machine);
        if (!calculate(operation.code, pop(machine), top, &result))
            fail(machine, UNWIND_BAD_UNWIND_INFO);
        push(machine, result);
    }
}

enum unwind_stop unwind_expression_evaluate(const struct unwind_location *location,
                                            const struct unwind_registers *registers,
                                            struct unwind_memory *memory, const uint64_t *cfa,
                                            uint64_t *result)
{
    struct machine machine = {.stop = UNWIND_CONTINUE};
    if (cfa)
        push(&machine, *cfa);

    size_t position = 0;
    for (unsigned steps = 0; position != location->expression_size; steps++) {
        struct unwind_operation operation;
        if (steps == MAX_STEPS || !unwind_expression_next(location, &position, &operation))
            return UNWIND_BAD_UNWIND_INFO;

        uint8_t code = operation.code;
        if (code >= DW_OP_lit0 && code <= DW_OP_lit31) {
            push(&machine, code - DW_OP_lit0);
        } else if (code >= DW_OP_const1u && code <= DW_OP_consts) {
            push(&machine, operation.operand);
        } else if (code >= DW_OP_breg0 && code <= DW_OP_breg31) {
            push_register(&machine, registers, code - DW_OP_breg0, operation.operand);
        } else if (code == DW_OP_bregx) {
            push_register(&machine, registers, operation.operand, operation.offset);
        } else if (code == DW_OP_deref || code == DW_OP_deref_size) {
            load(&machine, memory, code == DW_OP_deref ? sizeof(uint64_t) : operation.operand);
        } else if (code == DW_OP_skip || code == DW_OP_bra) {
            position += code == DW_OP_skip || pop(&machine) ? operation.operand : 0;
        } else {
            work_on_stack(&machine, operation);
        }
    }

    *result = pop(&machine);
    return machine.stop;
}
