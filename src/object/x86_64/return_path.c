#include "object/x86_64/return_path.h"

#include "base/table.h"
#include "object/x86_64/decode.h"

enum {
    MAX_INSTRUCTIONS = 4000,
    PUSH_FROM_GOT_BYTES = 6
};

/* A register's value, in terms of rsp and rbp at the start. */
struct value {
    enum {
        UNKNOWN,
        FROM_SP,
        FROM_FP
    } base;
    bool loaded; /* the word at base + offset, not that address */
    int64_t offset;
};

struct path {
    uint64_t address;
    struct value sp;
    struct value fp;
    /* Where the path itself saved rbp, and what it held. */
    struct value saved_at;
    struct value saved_fp;
    struct value sp_at_call;
    bool pushed_from_got;
};

struct search {
    const struct object *object;
    VECTOR(struct path) branches;
    struct table visited;
    uint64_t goal; /* where a path from a function's start ends; 0 in a search for a return */
};

static struct value plus(struct value value, int64_t offset)
{
    if (value.loaded || value.base == UNKNOWN)
        return (struct value){0};
    value.offset += offset;
    return value;
}

static bool is_got_slot(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.base == ZYDIS_REGISTER_RIP;
}

static struct value value_of(const struct path *path, ZydisRegister name)
{
    if (name == ZYDIS_REGISTER_RSP)
        return path->sp;
    return name == ZYDIS_REGISTER_RBP ? path->fp : (struct value){0};
}

static struct value address_of(const struct path *path, const ZydisDecodedOperand *operand)
{
    if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->mem.index != ZYDIS_REGISTER_NONE)
        return (struct value){0};
    return plus(value_of(path, operand->mem.base), operand->mem.disp.value);
}

static struct value load(const struct path *path, struct value address)
{
    if (address.base == UNKNOWN)
        return address;
    if (address.base == path->saved_at.base && address.offset == path->saved_at.offset)
        return path->saved_fp;
    address.loaded = true;
    return address;
}

static void save_fp(struct path *path, struct value address)
{
    if (path->saved_at.base == UNKNOWN) {
        path->saved_at = address;
        path->saved_fp = path->fp;
    }
}

/* Pops rbp. A function that the path then jumps to may save it somewhere else. */
static void restore_fp(struct path *path)
{
    path->fp = load(path, plus(path->sp, 0));
    path->sp = plus(path->sp, WORD);
    if (path->saved_at.base != path->sp.base || path->saved_at.offset < path->sp.offset)
        path->saved_at = (struct value){0};
}

/* What the instruction leaves in its first operand, which is rsp or rbp. */
static struct value result_of(const struct path *path, const struct instruction *instruction)
{
    const ZydisDecodedOperand *source = &instruction->operands[1];
    struct value before = value_of(path, instruction->operands[0].reg.value);
    bool immediate = source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;

    switch (instruction->decoded.mnemonic) {
    case ZYDIS_MNEMONIC_ADD:
        return immediate ? plus(before, source->imm.value.s) : (struct value){0};
    case ZYDIS_MNEMONIC_SUB:
        return immediate ? plus(before, -source->imm.value.s) : (struct value){0};
    case ZYDIS_MNEMONIC_LEA:
        return address_of(path, source);
    case ZYDIS_MNEMONIC_MOV:
        return source->type == ZYDIS_OPERAND_TYPE_REGISTER ? value_of(path, source->reg.value)
                                                           : load(path, address_of(path, source));
    default:
        return (struct value){0};
    }
}

static void apply_writes(struct path *path, const struct instruction *instruction)
{
    for (unsigned i = 0; i < instruction->decoded.operand_count; i++) {
        const ZydisDecodedOperand *operand = &instruction->operands[i];
        if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER ||
            !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
            continue;

        ZydisRegister whole =
            ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value);
        if (whole != ZYDIS_REGISTER_RSP && whole != ZYDIS_REGISTER_RBP)
            continue;

        bool plain = i == 0 && whole == operand->reg.value;
        struct value result = plain ? result_of(path, instruction) : (struct value){0};
        *(whole == ZYDIS_REGISTER_RSP ? &path->sp : &path->fp) = result;
    }
}

static void apply(struct path *path, const struct instruction *instruction)
{
    const ZydisDecodedOperand *first = &instruction->operands[0];
    ZydisMnemonic mnemonic = instruction->decoded.mnemonic;
    path->pushed_from_got = mnemonic == ZYDIS_MNEMONIC_PUSH && is_got_slot(first);

    if (mnemonic == ZYDIS_MNEMONIC_PUSH || mnemonic == ZYDIS_MNEMONIC_PUSHFQ) {
        path->sp = plus(path->sp, -WORD);
        if (is_register(first, ZYDIS_REGISTER_RBP))
            save_fp(path, path->sp);
    } else if (mnemonic == ZYDIS_MNEMONIC_LEAVE) {
        path->sp = path->fp;
        restore_fp(path);
    } else if (mnemonic == ZYDIS_MNEMONIC_POP && is_register(first, ZYDIS_REGISTER_RBP)) {
        restore_fp(path);
    } else if (mnemonic == ZYDIS_MNEMONIC_POP || mnemonic == ZYDIS_MNEMONIC_POPFQ) {
        path->sp =
            is_register(first, ZYDIS_REGISTER_RSP) ? (struct value){0} : plus(path->sp, WORD);
    } else if (mnemonic == ZYDIS_MNEMONIC_CALL) {
        if (path->sp_at_call.base == UNKNOWN)
            path->sp_at_call = plus(path->sp, 0);
    } else if (mnemonic == ZYDIS_MNEMONIC_MOV && first->type == ZYDIS_OPERAND_TYPE_MEMORY) {
        if (is_register(&instruction->operands[1], ZYDIS_REGISTER_RBP))
            save_fp(path, address_of(path, first));
    } else {
        apply_writes(path, instruction);
    }
}

/* The rule, given that the path has come to where rsp points at the return address. */
static bool conclude(const struct path *path, union unwind_rule *rule)
{
    /* A lazy PLT stub passes two words to the resolver, which drops them. */
    struct value cfa = plus(path->sp, path->pushed_from_got ? 3 * WORD : WORD);
    if (cfa.base == UNKNOWN || cfa.offset < WORD || cfa.offset > INT32_MAX)
        return false;

    /*
     * The ABI aligns the stack at every call. A path that ran through a call that never returns,
     * and on into the next function, is off by that function's return address.
     */
    if (path->sp_at_call.base == cfa.base &&
        (cfa.offset - path->sp_at_call.offset) % CALL_ALIGNMENT)
        return false;

    *rule = (union unwind_rule){.kind = cfa.base == FROM_SP ? UNWIND_SP : UNWIND_FP,
                                .cfa_offset = (int32_t)cfa.offset};
    if (!path->fp.loaded)
        return path->fp.base == FROM_FP && !path->fp.offset;

    int64_t fp_offset = path->fp.offset - cfa.offset;
    rule->fp_offset = (int16_t)fp_offset;
    return path->fp.base == cfa.base && fp_offset < -WORD && fp_offset == rule->fp_offset;
}

/* Whether a path from the function's start has left the return address where the rule says. */
static bool arrives_as(const struct path *path, union unwind_rule rule)
{
    struct value cfa = plus(rule.kind == UNWIND_FP ? path->fp : path->sp, rule.cfa_offset);
    return cfa.base == FROM_SP && cfa.offset == WORD;
}

static bool follow(struct search *search, struct path path, union unwind_rule *rule)
{
    struct instruction instruction;
    while (search->visited.count < MAX_INSTRUCTIONS && !table_get(&search->visited, path.address)) {
        if (search->goal && path.address == search->goal)
            return arrives_as(&path, *rule);
        if (!instruction_decode(object_bytes_at(search->object, path.address), &instruction))
            return false;
        table_set(&search->visited, path.address, 1);
        path.address += instruction.decoded.length;

        const ZydisDecodedOperand *target = &instruction.operands[0];
        ZydisMnemonic mnemonic = instruction.decoded.mnemonic;
        bool is_jump = mnemonic == ZYDIS_MNEMONIC_JMP;
        if (mnemonic == ZYDIS_MNEMONIC_RET || (is_jump && is_got_slot(target)))
            return !search->goal && conclude(&path, rule);

        if ((is_jump || instruction.decoded.meta.category == ZYDIS_CATEGORY_COND_BR) &&
            target->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
            struct path branch = path;
            branch.address += target->imm.value.u;
            vector_push(&search->branches, branch);
        }
        if (instruction_ends_flow(&instruction))
            return false;
        apply(&path, &instruction);
    }
    return false;
}

/* A sample can fall between the push and the jump of a PLT's header. */
static bool follows_push_from_got(const struct object *object, uint64_t address)
{
    struct bytes code = object_bytes_at(object, address - PUSH_FROM_GOT_BYTES);
    return code.size >= PUSH_FROM_GOT_BYTES && !memcmp(code.data, "\xff\x35", 2);
}

static bool search_from(struct search search, struct path start, union unwind_rule *rule)
{
    vector_push(&search.branches, start);
    bool found = false;
    while (!found && search.branches.count)
        found = follow(&search, search.branches.items[--search.branches.count], rule);

    vector_deinit(&search.branches);
    table_deinit(&search.visited);
    return found;
}

bool return_path_find(const struct object *object, uint64_t address, bool after_call,
                      union unwind_rule *rule)
{
    struct path start = {.address = address,
                         .sp = {.base = FROM_SP},
                         .fp = {.base = FROM_FP},
                         .sp_at_call = {after_call ? FROM_SP : UNKNOWN},
                         .pushed_from_got = follows_push_from_got(object, address)};
    return search_from((struct search){.object = object}, start, rule);
}

bool return_path_fits_entry(const struct object *object, uint64_t function, uint64_t address,
                            union unwind_rule rule)
{
    struct path start = {.address = function, .sp = {.base = FROM_SP}, .fp = {.base = FROM_FP}};
    return search_from((struct search){.object = object, .goal = address}, start, &rule);
}
