/* Assembly code shares its tails: glibc's mempcpy jumps to the second instruction of memmove. */
#include <limits.h>

#include "object/probe/step.h"

enum {
    OPCODE_JMP_FAR = 0xe9,
    OPCODE_ESCAPE = 0x0f,
    OPCODE_BRANCH_FAR = 0x80, /* after the escape, plus the condition */
    CONDITION_MASK = 0x0f,
    SHORT_JUMP_REACH = 130,
};

/* Decoding a large file takes seconds. Bytes that only look like a jump cost a slide, no more. */
static void mark_far_targets(struct bytes code, uint64_t offset, uint8_t *marks)
{
    for (size_t at = 1; at + 1 + sizeof(int32_t) <= code.size; at++) {
        uint8_t opcode = code.data[at];
        if (opcode != OPCODE_JMP_FAR &&
            (code.data[at - 1] != OPCODE_ESCAPE || (opcode & ~CONDITION_MASK) != OPCODE_BRANCH_FAR))
            continue;

        struct cursor cursor = cursor_at(code, at + 1);
        int32_t distance = (int32_t)cursor_u32(&cursor);
        uint64_t target = cursor.position + (uint64_t)(int64_t)distance;
        if (target < code.size)
            marks[(offset + target) / CHAR_BIT] |= 1U << (offset + target) % CHAR_BIT;
    }
}

static bool jumps_into(const struct object *object, struct code_range from, struct code_range to)
{
    struct step step = {.next = from.start};
    for (int i = 0; i < PROBE_MAX_INSTRUCTIONS && step.next < from.end; i++) {
        if (!step_decode(object, step.next, &step))
            break;
        if (code_range_has(to, step.target))
            return true;
    }
    return false;
}

bool probe_file_has_intruder(struct probe_file *file, struct probe_function function, uint64_t site)
{
    struct code_range skipped = {function.address + 1, site + 1};
    for (uint64_t address = skipped.start; address < skipped.end; address++) {
        if (probe_file_is_far_target(file, address, mark_far_targets))
            return true;
    }

    uint64_t address = function.address - MIN(function.address, SHORT_JUMP_REACH);
    while (address < site + SHORT_JUMP_REACH) {
        struct code_range near = probe_file_range(file, function, address);
        if (near.start != function.address && jumps_into(file->object, near, skipped))
            return true;
        address = MAX(address + 1, near.end);
    }
    return false;
}
