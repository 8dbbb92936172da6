#include <asm/perf_regs.h>

#include "capture/registers.h"

enum {
    PSTATE = 33, /* in struct pt_regs */
    PSTATE_32_BIT = 0x10,
};

/* Both of the kernel's lists are in DWARF's order. */
const uint64_t registers_perf_mask = (UINT64_C(2) << PERF_REG_ARM64_PC) - 1;

void registers_from_perf(struct raw_sample *sample, struct cursor *values)
{
    sample->registers = (struct unwind_registers){.known = registers_perf_mask};
    for (size_t i = 0; i < UNWIND_REGISTER_COUNT; i++)
        sample->registers.values[i] = cursor_u64(values);
}

void registers_from_pt_regs(struct raw_sample *sample, const uint64_t *values)
{
    sample->registers = (struct unwind_registers){.known = registers_perf_mask};
    memcpy(sample->registers.values, values, sizeof(sample->registers.values));
    sample->is_32_bit = values[PSTATE] & PSTATE_32_BIT;
}

bool registers_in_system_call(const struct unwind_registers *registers)
{
    (void)registers;
    return true;
}
