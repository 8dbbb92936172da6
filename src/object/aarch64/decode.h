/* One A64 instruction: what it does to control flow and to the general registers. */
#pragma once

#include "object/object.h"

enum {
    INSTRUCTION_BYTES = 4,

    REGISTER_SYSTEM_CALL = 8, /* holds its number */
    /* Linkers' stubs and compilers' tail calls jump through these two, and jump tables do not. */
    REGISTER_IP0 = 16,
    REGISTER_IP1 = 17,
    REGISTER_LAST_SCRATCH = 18, /* a call may change those up to here */
    REGISTER_FP = 29,
    REGISTER_LR = 30,
    REGISTER_SP = 31,
    REGISTER_NONE = 32, /* the zero register, a vector register, or no operand */
};

enum operation {
    OPERATION_OTHER,
    OPERATION_HINT,          /* nop, bti, and those that sign or check lr */
    OPERATION_JUMP,          /* b `target` */
    OPERATION_BRANCH,        /* b.cond, cbz, tbz and their like, to `target` */
    OPERATION_CALL,          /* bl `target` */
    OPERATION_JUMP_REGISTER, /* br `base` */
    OPERATION_CALL_REGISTER, /* blr `base` */
    OPERATION_RETURN,        /* ret `base` */
    OPERATION_TRAP,          /* brk, hlt, udf */
    OPERATION_SYSTEM_CALL,
    OPERATION_ADDRESS,      /* `first` = `target`: adr, adrp */
    OPERATION_CONSTANT,     /* `first` = `immediate`: movz, movn */
    OPERATION_ADD,          /* `first` = `base` + `immediate` in 64 bits: add, sub, mov */
    OPERATION_ADD_REGISTER, /* `first` = `base` + `second` * `immediate` in 64 bits: add, sub */
    OPERATION_LOAD_LITERAL, /* `first` = the `size` bytes at `target` */
    /* `first`, then `second` of a pair, each of `size` bytes, at `base` + `immediate`. */
    OPERATION_LOAD,
    OPERATION_STORE,
};

struct instruction {
    uint32_t word;
    enum operation operation;
    uint8_t first;
    uint8_t second;
    uint8_t base;
    uint8_t size;
    uint32_t writes; /* a bit for each of x0 to x30 and sp; a hint counts as changing none */
    int64_t immediate;
    int64_t base_step; /* what a load or store adds to `base` */
    uint64_t target;
};

/* Every word decodes: one that means nothing here is OPERATION_OTHER. */
struct instruction instruction_decode(uint32_t word, uint64_t address);

/* False if the address is not aligned, or not in the file. */
bool instruction_at(const struct object *object, uint64_t address, struct instruction *instruction);

/* Whether the next instruction in memory is never reached from this one. */
static inline bool instruction_ends_flow(const struct instruction *instruction)
{
    enum operation operation = instruction->operation;
    return operation == OPERATION_JUMP || operation == OPERATION_JUMP_REGISTER ||
           operation == OPERATION_RETURN || operation == OPERATION_TRAP;
}

static inline bool instruction_is_call(const struct instruction *instruction)
{
    return instruction->operation == OPERATION_CALL ||
           instruction->operation == OPERATION_CALL_REGISTER;
}

/* Whether it may jump to `target`. */
static inline bool instruction_is_direct_jump(const struct instruction *instruction)
{
    return instruction->operation == OPERATION_JUMP || instruction->operation == OPERATION_BRANCH;
}

static inline bool instruction_writes(const struct instruction *instruction, unsigned number)
{
    return number < REGISTER_NONE && instruction->writes >> number & 1;
}
