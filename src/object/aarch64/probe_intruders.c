/* Assembly code shares its tails, so a jump from anywhere in the file may lead past an entry. */
#include <limits.h>

#include "object/probe/step.h"

/* Data that only looks like a jump costs a slide, no more. */
static void mark_targets(struct bytes code, uint64_t offset, uint8_t *marks)
{
    for (struct cursor cursor = cursor_at(code, 0);
         code.size - cursor.position >= INSTRUCTION_BYTES;) {
        uint64_t at = cursor.position;
        struct instruction instruction = instruction_decode(cursor_u32(&cursor), at);
        if (instruction_is_direct_jump(&instruction) && instruction.target < code.size)
            marks[(offset + instruction.target) / CHAR_BIT] |=
                1U << (offset + instruction.target) % CHAR_BIT;
    }
}

bool probe_file_has_intruder(struct probe_file *file, struct probe_function function, uint64_t site)
{
    for (uint64_t address = function.address + 1; address <= site; address++) {
        if (probe_file_is_far_target(file, address, mark_targets))
            return true;
    }
    return false;
}
