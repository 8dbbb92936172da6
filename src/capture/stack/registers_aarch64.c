#include <asm/perf_regs.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "capture/stack/registers.h"

enum {
    CALL_NUMBER = 8,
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
    /* A call leaves no trace but its number. These are the ones that take a stack away. */
    uint64_t number = registers->values[CALL_NUMBER];
    return number == SYS_exit || number == SYS_exit_group || number == SYS_execve ||
           number == SYS_execveat;
}

void registers_to_pt_regs(uint64_t *values, uint64_t pc, uint64_t sp)
{
    values[UNWIND_REGISTER_PC] = pc;
    values[UNWIND_REGISTER_SP] = sp;
}

uint16_t registers_vector_granules(void)
{
    int setting = prctl(PR_SVE_GET_VL);
    return setting < 0 ? 0 : (setting & PR_SVE_VL_LEN_MASK) / sizeof(uint64_t);
}

/* 32-bit ARM has tables of its own kind, and no one layout of frame records. */
bool registers_narrow(struct unwind_registers *registers)
{
    (void)registers;
    return false;
}
