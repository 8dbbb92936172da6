#include "object/aarch64/prologue.h"

#include "object/aarch64/decode.h"
#include "unwind/snapshot.h"

enum {
    MAX_FUNCTION_BYTES = 256
};

static bool saves(const struct instruction *instruction, unsigned number)
{
    return instruction->operation == OPERATION_STORE && instruction->base == REGISTER_SP &&
           (instruction->first == number || instruction->second == number);
}

/* From the current sp, which is `depth` below sp at the address that the rule is for. */
static int64_t slot_of(const struct instruction *store, unsigned number, int64_t depth)
{
    return depth + store->immediate + (store->second == number ? UNWIND_WORD : 0);
}

/* 0 unless it lowers sp by a constant. */
static int64_t room_made(const struct instruction *instruction)
{
    if (instruction->base != REGISTER_SP || !instruction_writes(instruction, REGISTER_SP))
        return 0;
    bool is_sum = instruction->operation == OPERATION_ADD;
    return MAX(0, is_sum ? -instruction->immediate : -instruction->base_step);
}

bool prologue_find(const struct object *object, uint64_t address, bool has_frame,
                   union unwind_rule *rule)
{
    /* The code is read backwards, and these count up from sp at `address`. */
    int64_t cfa = 0;
    int64_t fp_at = -1;
    int64_t lr_at = -1;

    struct instruction instruction;
    struct instruction earlier;
    for (uint64_t at = address - INSTRUCTION_BYTES;
         address - at < MAX_FUNCTION_BYTES && instruction_at(object, at, &instruction);
         at -= INSTRUCTION_BYTES) {
        int64_t room = room_made(&instruction);
        bool may_pass_call = has_frame && lr_at < 0 && instruction_is_call(&instruction);
        if (instruction_ends_flow(&instruction) ||
            (instruction_writes(&instruction, REGISTER_SP) && !room) ||
            (instruction_writes(&instruction, REGISTER_LR) && !may_pass_call))
            return false;

        cfa += room;
        if (saves(&instruction, REGISTER_FP))
            fp_at = slot_of(&instruction, REGISTER_FP, cfa);
        if (saves(&instruction, REGISTER_LR))
            lr_at = slot_of(&instruction, REGISTER_LR, cfa);

        /* A large frame is made in two steps. */
        if (lr_at >= 0 && room &&
            !(instruction_at(object, at - INSTRUCTION_BYTES, &earlier) && room_made(&earlier))) {
            *rule = unwind_rule_of(UNWIND_SP, cfa, fp_at < 0 ? 0 : fp_at - cfa, lr_at - cfa);
            return lr_at < cfa && fp_at < cfa && rule->kind == UNWIND_SP;
        }
    }
    return false;
}
