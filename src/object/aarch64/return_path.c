#include "object/aarch64/return_path.h"

#include <sys/syscall.h>

#include "base/table.h"
#include "object/aarch64/decode.h"
#include "unwind/snapshot.h"

enum {
    MAX_INSTRUCTIONS = 4000,
    STACK_ALIGNMENT = 16,
    PLT_HEADER_PUSH_TO_JUMP = 16,
};

/* A register's value, in terms of the registers at the start. */
struct value {
    enum {
        UNKNOWN,
        FROM_ZERO,
        FROM_SP,
        FROM_FP,
        FROM_LR,
    } base;
    bool loaded; /* the word at base + offset, not that address */
    int64_t offset;
};

/* Where the path itself saved a register, and what that held. */
struct slot {
    struct value address;
    struct value value;
};

struct path {
    uint64_t address;
    struct value registers[REGISTER_NONE + 1];
    struct slot saved_fp;
    struct slot saved_lr;
};

struct search {
    const struct object *object;
    VECTOR(struct path) branches;
    struct table visited;
    bool has_frame;
};

static struct value plus(struct value value, int64_t offset)
{
    if (offset && (value.loaded || value.base == UNKNOWN ||
                   __builtin_add_overflow(value.offset, offset, &value.offset)))
        return (struct value){0};
    return value;
}

static bool is_on_stack(struct value address)
{
    return !address.loaded && (address.base == FROM_SP || address.base == FROM_FP) &&
           address.offset == (int32_t)address.offset;
}

static bool is_unchanged(struct value value, unsigned base)
{
    return value.base == base && !value.loaded && !value.offset;
}

static struct value load(const struct path *path, struct value address)
{
    if (!is_on_stack(address))
        return (struct value){0};

    const struct slot *slots[] = {&path->saved_fp, &path->saved_lr};
    for (size_t i = 0; i < ARRAY_SIZE(slots); i++) {
        if (slots[i]->address.base == address.base && slots[i]->address.offset == address.offset)
            return slots[i]->value;
    }
    /* What lies below sp at the start was written later, by a store that was not followed. */
    if (address.base == FROM_SP && address.offset < 0)
        return (struct value){0};
    address.loaded = true;
    return address;
}

static void store(struct path *path, unsigned number, struct value address)
{
    struct slot *slot = number == REGISTER_FP ? &path->saved_fp : &path->saved_lr;
    if ((number == REGISTER_FP || number == REGISTER_LR) && is_on_stack(address) &&
        slot->address.base == UNKNOWN)
        *slot = (struct slot){address, path->registers[number]};
}

/* A function that the path then jumps to may save the register somewhere else. */
static void forget_if_popped(struct slot *slot, struct value sp)
{
    if (slot->address.base == sp.base && slot->address.offset < sp.offset)
        *slot = (struct slot){0};
}

static void apply_access(struct path *path, const struct path *before,
                         const struct instruction *instruction)
{
    struct value base = before->registers[instruction->base];
    const uint8_t numbers[] = {instruction->first, instruction->second};
    for (int64_t i = 0; i < 2 && instruction->size == UNWIND_WORD; i++) {
        struct value address = plus(base, instruction->immediate + i * UNWIND_WORD);
        if (instruction->operation == OPERATION_STORE)
            store(path, numbers[i], address);
        else
            path->registers[numbers[i]] = load(before, address);
    }
    if (instruction->base_step)
        path->registers[instruction->base] = plus(base, instruction->base_step);
}

static struct value result_of(const struct path *path, const struct instruction *instruction)
{
    struct value base = path->registers[instruction->base];
    struct value second = path->registers[instruction->second];
    switch (instruction->operation) {
    case OPERATION_CONSTANT:
        return (struct value){.base = FROM_ZERO, .offset = instruction->immediate};
    case OPERATION_ADD:
        return plus(base, instruction->immediate);
    case OPERATION_ADD_REGISTER:
        if (second.base == FROM_ZERO && second.offset == (int32_t)second.offset)
            return plus(base, second.offset * instruction->immediate);
        return (struct value){0};
    default:
        return (struct value){0};
    }
}

static void apply(struct path *path, const struct instruction *instruction)
{
    const struct path before = *path;
    for (unsigned number = 0; number < REGISTER_NONE; number++) {
        if (instruction_writes(instruction, number) ||
            (instruction_is_call(instruction) && number <= REGISTER_LAST_SCRATCH))
            path->registers[number] = (struct value){0};
    }

    if (instruction->operation == OPERATION_LOAD || instruction->operation == OPERATION_STORE)
        apply_access(path, &before, instruction);
    else
        path->registers[instruction->first] = result_of(&before, instruction);
    path->registers[REGISTER_NONE] = (struct value){0};

    forget_if_popped(&path->saved_fp, path->registers[REGISTER_SP]);
    forget_if_popped(&path->saved_lr, path->registers[REGISTER_SP]);
}

/* The offset as unwind_rule_of() takes it, given the value that the caller gets back. */
static bool find_slot(struct value value, unsigned own_base, struct value cfa, int64_t *offset)
{
    *offset = value.loaded ? value.offset - cfa.offset : 0;
    return is_unchanged(value, own_base) || (value.loaded && value.base == cfa.base && *offset < 0);
}

/* The header of a PLT pushes two words, which the resolver drops. */
static bool ends_plt_header(const struct object *object, uint64_t jump_at)
{
    struct instruction push;
    return instruction_at(object, jump_at - PLT_HEADER_PUSH_TO_JUMP, &push) &&
           push.operation == OPERATION_STORE && push.first == REGISTER_IP0 &&
           push.second == REGISTER_LR && push.base_step == -STACK_ALIGNMENT;
}

/* The rule, if the return or indirect jump at the path's end leaves the function. */
static bool conclude(const struct search *search, const struct path *path,
                     const struct instruction *last, union unwind_rule *rule)
{
    bool returns = last->operation == OPERATION_RETURN;
    struct value pc = path->registers[returns ? last->base : REGISTER_LR];
    struct value cfa = path->registers[REGISTER_SP];
    if (!returns) {
        if (!pc.loaded && last->base != REGISTER_IP0 && last->base != REGISTER_IP1)
            return false;
        if (ends_plt_header(search->object, path->address))
            cfa = plus(cfa, STACK_ALIGNMENT);
    }

    int64_t fp_offset;
    int64_t lr_offset;
    if (!is_on_stack(cfa) || cfa.offset < 0 || !find_slot(pc, FROM_LR, cfa, &lr_offset) ||
        !find_slot(path->registers[REGISTER_FP], FROM_FP, cfa, &fp_offset))
        return false;

    *rule = unwind_rule_of(cfa.base == FROM_SP ? UNWIND_SP : UNWIND_FP, cfa.offset, fp_offset,
                           lr_offset);
    return rule->kind != UNWIND_COMPLEX;
}

static bool never_returns(const struct path *path, const struct instruction *instruction)
{
    struct value number = path->registers[REGISTER_SYSTEM_CALL];
    return instruction->operation == OPERATION_SYSTEM_CALL && number.base == FROM_ZERO &&
           (number.offset == SYS_exit || number.offset == SYS_exit_group ||
            number.offset == SYS_rt_sigreturn);
}

/*
 * A path may run through a call that never returns, and on into the next function. It then comes
 * to a return with the lr of that call, which is unknown, and so gives no rule.
 */
static bool follow(struct search *search, struct path path, union unwind_rule *rule)
{
    struct instruction instruction;
    for (; search->visited.count < MAX_INSTRUCTIONS && !table_get(&search->visited, path.address) &&
           instruction_at(search->object, path.address, &instruction);
         path.address += INSTRUCTION_BYTES) {
        table_set(&search->visited, path.address, 1);
        if (instruction.operation == OPERATION_RETURN ||
            instruction.operation == OPERATION_JUMP_REGISTER)
            return conclude(search, &path, &instruction, rule);

        if (instruction_is_direct_jump(&instruction)) {
            struct path branch = path;
            branch.address = instruction.target;
            vector_push(&search->branches, branch);
        }
        if (instruction_ends_flow(&instruction) || never_returns(&path, &instruction))
            return false;
        if (instruction_is_call(&instruction) && path.saved_lr.address.base == UNKNOWN)
            search->has_frame = true;
        apply(&path, &instruction);
    }
    return false;
}

enum return_path return_path_find(const struct object *object, uint64_t address, bool after_call,
                                  union unwind_rule *rule)
{
    struct search search = {.object = object, .has_frame = after_call};
    struct path start = {.address = address};
    start.registers[REGISTER_SP].base = FROM_SP;
    start.registers[REGISTER_FP].base = FROM_FP;
    start.registers[REGISTER_LR].base = after_call ? UNKNOWN : FROM_LR;
    vector_push(&search.branches, start);

    bool found = false;
    while (!found && search.branches.count)
        found = follow(&search, search.branches.items[--search.branches.count], rule);

    vector_deinit(&search.branches);
    table_deinit(&search.visited);
    if (found)
        return RETURN_PATH_FOUND;
    return search.has_frame ? RETURN_PATH_HAS_FRAME : RETURN_PATH_UNKNOWN;
}
