#include <asm/perf_regs.h>

#include "capture/stack/registers.h"

enum {
    RAX,
    RDX,
    RCX,
    RBX,
    RSI,
    RDI,
    RBP,
    RSP,
    R8,
    R9,
    R10,
    R11,
    R12,
    R13,
    R14,
    R15,
    RIP,
    CS,
    NONE
};

enum {
    USER32_CS = 0x23,
    PT_REGS_IP = 16,
    PT_REGS_SP = 19,
};

#define BITS(first, last) ((UINT64_C(2) << (last)) - (UINT64_C(1) << (first)))

const uint64_t registers_perf_mask = BITS(PERF_REG_X86_AX, PERF_REG_X86_IP) |
                                     BITS(PERF_REG_X86_CS, PERF_REG_X86_CS) |
                                     BITS(PERF_REG_X86_R8, PERF_REG_X86_R15);

static void set_all(struct raw_sample *sample, const uint8_t *order, size_t count,
                    struct cursor *values)
{
    sample->registers = (struct unwind_registers){.known = BITS(RAX, RIP)};
    for (size_t i = 0; i < count; i++) {
        uint64_t value = cursor_u64(values);
        if (order[i] == CS)
            sample->is_32_bit = (uint16_t)value == USER32_CS;
        else if (order[i] != NONE)
            sample->registers.values[order[i]] = value;
    }
}

void registers_from_perf(struct raw_sample *sample, struct cursor *values)
{
    static const uint8_t order[] = {RAX, RBX, RCX, RDX, RSI, RDI, RBP, RSP, RIP,
                                    CS,  R8,  R9,  R10, R11, R12, R13, R14, R15};
    set_all(sample, order, ARRAY_SIZE(order), values);
}

void registers_from_pt_regs(struct raw_sample *sample, const uint64_t *values)
{
    static const uint8_t order[] = {R15, R14, R13, R12, RBP, RBX,  R11, R10, R9,   R8,
                                    RAX, RCX, RDX, RSI, RDI, NONE, RIP, CS,  NONE, RSP};
    struct cursor cursor =
        cursor_over((struct bytes){(const uint8_t *)values, ARRAY_SIZE(order) * sizeof(*values)});
    set_all(sample, order, ARRAY_SIZE(order), &cursor);
}

bool registers_in_system_call(const struct unwind_registers *registers)
{
    /* The `syscall` instruction keeps the return address in rcx. */
    return registers->values[RCX] == registers->values[RIP];
}

void registers_to_pt_regs(uint64_t *values, uint64_t pc, uint64_t sp)
{
    values[PT_REGS_IP] = pc;
    values[PT_REGS_SP] = sp;
}

uint16_t registers_vector_granules(void)
{
    return 0;
}

bool registers_narrow(struct unwind_registers *registers)
{
    static const uint8_t order[] = {RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, RIP};
    struct unwind_registers wide = *registers;
    for (size_t i = 0; i < ARRAY_SIZE(order); i++)
        registers->values[i] = (uint32_t)wide.values[order[i]];
    registers->known = BITS(0, UNWIND_I386_PC) | BITS(RIP, RIP);
    registers->are_i386 = true;
    return true;
}
