/* The x86-64 trampolines are those of arch/x86/kernel/uprobes.c in Linux. */
#include "capture/stack/kernel_pages.h"

#define VSYSCALL_PAGE UINT64_C(0xffffffffff600000) /* no record tells of it */

enum {
    WORD = sizeof(uint64_t),
    PAGE_BYTES = 4096,
    RED_ZONE_BYTES = 128,
    CALL_BYTES = 5,
    FIRST_PUSH = 0x50,
    RETURN = 0xc3,
};

/* By the offset of the next instruction: how many words are pushed. */
static const uint8_t pushed_by_uprobe[] = {
    [1] = 1, [3] = 2, [4] = 3, [11] = 3, [13] = 3, [14] = 2, [16] = 1, [17] = 0};
static const uint8_t pushed_by_return_probe[] = {
    [1] = 1, [2] = 2, [4] = 3, [11] = 3, [13] = 3, [15] = 2, [16] = 1};
enum {
    AFTER_SYSTEM_CALL = 13
};

static void go_to(struct unwind_registers *registers, uint64_t pc, uint64_t sp, bool after_call)
{
    registers->values[UNWIND_REGISTER_PC] = pc;
    registers->values[UNWIND_REGISTER_SP] = sp;
    registers->after_call = after_call;
}

static bool file_has(const struct mappings *mappings, uint64_t address, const uint8_t *code,
                     size_t size)
{
    const struct mapping *mapping = mappings_find(mappings, address);
    if (!mapping || !mapping->module || !mapping->module->object)
        return false;
    struct bytes image = mapping->module->object->image;
    uint64_t offset = mapping_offset_of(mapping, address);
    return offset < image.size && size <= image.size - offset &&
           !memcmp(image.data + offset, code, size);
}

/* The kernel turns it into a step over the red zone and a call. Linux 6.18 took a 5-byte nop. */
static bool is_long_nop(const struct mappings *mappings, uint64_t address)
{
    static const uint8_t nop[] = {0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0};
    return file_has(mappings, address, nop, sizeof(nop));
}

static void leave_uprobe_trampoline(const struct mappings *mappings, struct unwind_memory *memory,
                                    struct unwind_registers *registers, uint64_t offset)
{
    if (offset >= ARRAY_SIZE(pushed_by_uprobe))
        return;
    uint64_t slot =
        registers->values[UNWIND_REGISTER_SP] + (uint64_t)pushed_by_uprobe[offset] * WORD;
    uint64_t next;
    if (!unwind_read(memory, slot, &next))
        return;

    uint64_t call = next - CALL_BYTES;
    if (is_long_nop(mappings, call - CALL_BYTES))
        go_to(registers, call - CALL_BYTES, slot + WORD + RED_ZONE_BYTES, false);
    else if (mappings_find(mappings, call))
        go_to(registers, call, slot + WORD, false);
}

static bool return_by_fixup(const struct unwind_memory *memory, struct unwind_registers *registers,
                            uint64_t sp)
{
    struct unwind_state state = {.sp = sp};
    if (memory->fixups)
        unwind_fixups_apply(memory->fixups, &state);
    if (state.pc)
        go_to(registers, unwind_return_address(state.pc), sp, true);
    return state.pc;
}

/* On arm64 and before Linux 6.11, the trampoline is one breakpoint. */
static void leave_return_trampoline(const struct mappings *mappings, struct unwind_memory *memory,
                                    struct unwind_registers *registers, uint64_t offset)
{
    if (offset >= ARRAY_SIZE(pushed_by_return_probe))
        return;
    uint64_t sp = registers->values[UNWIND_REGISTER_SP];
    uint64_t pushed =
        UNWIND_HAS_LINK_REGISTER ? 0 : (uint64_t)pushed_by_return_probe[offset] * WORD;

    /* After a breakpoint nothing is pushed, and the system call takes its words off for a time. */
    if (offset <= AFTER_SYSTEM_CALL &&
        (return_by_fixup(memory, registers, sp) || return_by_fixup(memory, registers, sp + pushed)))
        return;

    /* The system call leaves the return address in the first of those words. */
    uint64_t caller;
    if (offset >= AFTER_SYSTEM_CALL && unwind_read(memory, sp + pushed - WORD, &caller) &&
        mappings_find(mappings, caller))
        go_to(registers, caller, sp + pushed, true);
}

void kernel_pages_leave(const struct mappings *mappings, struct unwind_memory *memory,
                        struct unwind_registers *registers)
{
    uint64_t pc = registers->values[UNWIND_REGISTER_PC];
    uint64_t sp = registers->values[UNWIND_REGISTER_SP];
    const struct mapping *mapping = mappings_find(mappings, pc);
    enum kernel_page page = mapping ? mapping->kernel_page : KERNEL_PAGE_NONE;

    uint64_t caller;
    if (page == KERNEL_PAGE_UPROBES)
        leave_return_trampoline(mappings, memory, registers, pc - mapping->start);
    else if (page == KERNEL_PAGE_UPROBE_TRAMPOLINE)
        leave_uprobe_trampoline(mappings, memory, registers, pc - mapping->start);
    else if (pc - VSYSCALL_PAGE < PAGE_BYTES && unwind_read(memory, sp, &caller))
        go_to(registers, caller, sp + WORD, true);
    else if (!UNWIND_HAS_LINK_REGISTER && is_long_nop(mappings, pc - CALL_BYTES))
        go_to(registers, pc - CALL_BYTES, sp + RED_ZONE_BYTES, false);
}

void kernel_pages_undo_breakpoint(const struct mappings *mappings, struct unwind_memory *memory,
                                  struct unwind_registers *registers)
{
    /* The DWARF numbers of the registers, in the order of their one-byte pushes. */
    static const uint8_t pushed[] = {0, 2, 1, 3, 7, 6, 4, 5};
    uint64_t at = registers->values[UNWIND_REGISTER_PC] - 1;
    uint64_t top;
    if (!unwind_read(memory, registers->values[UNWIND_REGISTER_SP], &top))
        return;

    for (size_t i = 0; i < ARRAY_SIZE(pushed); i++) {
        uint64_t value;
        if (file_has(mappings, at, &(uint8_t){FIRST_PUSH + i}, 1) &&
            unwind_register(registers, pushed[i], &value) && value != top)
            registers->values[UNWIND_REGISTER_PC] = at;
    }
    /* Once a return has run, the pc is at the caller. */
    if (file_has(mappings, at, &(uint8_t){RETURN}, 1))
        registers->values[UNWIND_REGISTER_PC] = at;
}
