/* The pieces of start-up and signal code that C libraries write without CFI. */
#include "object/code.h"

#include <elf.h>
#include <sys/syscall.h>

#include "object/entry.h"
#include "object/x86_64/decode.h"
#include "object/x86_64/prologue.h"
#include "object/x86_64/return_path.h"

enum {
    MAX_CALL_BYTES = 7,
    MAX_EXIT_STUB_INSTRUCTIONS = 12,
    MAX_THREAD_EXIT_BYTES = 1024,
};

#define HAS_BYTES(object, address, text) has_bytes(object, address, text, sizeof(text) - 1)

static bool has_bytes(const struct object *object, uint64_t address, const char *text, size_t size)
{
    struct bytes code = object_bytes_at(object, address);
    return code.size >= size && !memcmp(code.data, text, size);
}

bool code_is_native(const struct object *object)
{
    return object->is_64_bit && object->machine == EM_X86_64;
}

bool code_is_fiber_start(const struct object *object, uint64_t address)
{
    if (HAS_BYTES(object, address, "\xf3\x0f\x1e\xfa")) /* endbr64 */
        address += 4;
    /* mov %rbx, %rsp also frees a variable-length array; here the next context goes into rdi. */
    return HAS_BYTES(object, address, "\x48\x89\xdc\x48\x8b\x3c\x24") || /* mov (%rsp), %rdi */
           HAS_BYTES(object, address, "\x48\x89\xdc\x5f");               /* pop %rdi */
}

bool code_is_after_clone(const struct object *object, uint64_t address)
{
    /* mov $SYS_clone or $SYS_clone3, %eax; syscall. Then comes a test, and two short jumps. */
    enum {
        CALL_BYTES = 7,
        PARTING_BYTES = 5
    };
    for (uint64_t back = CALL_BYTES; back <= CALL_BYTES + PARTING_BYTES; back++) {
        if (HAS_BYTES(object, address - back, "\xb8\x38\x00\x00\x00\x0f\x05") ||
            HAS_BYTES(object, address - back, "\xb8\xb3\x01\x00\x00\x0f\x05"))
            return true;
    }
    return false;
}

uint64_t code_veneer_at(const struct object *object, uint64_t address, uint64_t *target)
{
    /* A jump reaches 2 GB here, and linkers add none. */
    (void)object;
    *target = address;
    return 0;
}

static bool is_sigreturn(const struct object *object, uint64_t address)
{
    /* mov $SYS_rt_sigreturn, %rax; syscall. A sample inside that call has its pc just past it. */
    static const char code[] = "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05";
    return HAS_BYTES(object, address, code) || HAS_BYTES(object, address - 7, code) ||
           HAS_BYTES(object, address - 9, code);
}

static bool is_in_entry_code(const struct object *object, uint64_t lookup)
{
    if (!entry_is_near(object, lookup))
        return false;

    struct instruction instruction;
    for (uint64_t at = object->entry;
         instruction_decode(object_bytes_at(object, at), &instruction);) {
        at += instruction.decoded.length;
        if (lookup < at)
            return instruction.decoded.mnemonic != ZYDIS_MNEMONIC_RET;
        /* A null frame pointer marks the outermost frame; the call after it does not return. */
        bool calls_once = !HAS_BYTES(object, object->entry, "\x48\x89\xe7") &&
                          instruction.decoded.mnemonic == ZYDIS_MNEMONIC_CALL;
        if (calls_once || instruction_ends_flow(&instruction))
            break;
    }
    return false;
}

static bool follows_indirect_call(const struct object *object, uint64_t address)
{
    struct instruction call;
    for (unsigned size = 2; size <= MAX_CALL_BYTES; size++) {
        if (instruction_decode(object_bytes_at(object, address - size), &call) &&
            call.decoded.length == size && call.decoded.mnemonic == ZYDIS_MNEMONIC_CALL)
            return call.operands[0].type != ZYDIS_OPERAND_TYPE_IMMEDIATE;
    }
    return false;
}

/* Code cannot be decoded backwards, so this errs on the side of yes. */
static bool may_follow_call(const struct object *object, uint64_t address)
{
    struct instruction call;
    for (unsigned size = 2; size <= MAX_CALL_BYTES; size++) {
        if (instruction_decode(object_bytes_at(object, address - size), &call) &&
            call.decoded.length == size && call.decoded.mnemonic == ZYDIS_MNEMONIC_CALL)
            return true;
    }
    return false;
}

/* Fiber libraries let a fiber's function return to a few instructions that exit, abort or trap. */
static bool is_exit_stub(const struct object *object, uint64_t address)
{
    struct instruction instruction;
    for (int i = 0; i < MAX_EXIT_STUB_INSTRUCTIONS &&
                    instruction_decode(object_bytes_at(object, address), &instruction);
         i++) {
        ZydisMnemonic mnemonic = instruction.decoded.mnemonic;
        if (mnemonic == ZYDIS_MNEMONIC_CALL || mnemonic == ZYDIS_MNEMONIC_HLT ||
            mnemonic == ZYDIS_MNEMONIC_UD2)
            return true;
        if (instruction_ends_flow(&instruction) ||
            instruction.decoded.meta.category == ZYDIS_CATEGORY_COND_BR)
            break;
        address += instruction.decoded.length;
    }
    return false;
}

/* Whether the call at `address` goes to a function that makes the system call that ends a thread.
 */
static bool calls_thread_exit(const struct object *object, uint64_t address)
{
    struct instruction next;
    if (!instruction_decode(object_bytes_at(object, address), &next))
        return false;

    uint64_t start = address + next.decoded.length + next.operands[0].imm.value.u;
    bool has_number = false;
    for (uint64_t at = start; at - start < MAX_THREAD_EXIT_BYTES &&
                              instruction_decode(object_bytes_at(object, at), &next);
         at += next.decoded.length) {
        if (has_number && next.decoded.mnemonic == ZYDIS_MNEMONIC_SYSCALL)
            return true;
        has_number |= next.decoded.mnemonic == ZYDIS_MNEMONIC_MOV &&
                      next.operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
                      next.operands[1].imm.value.u == SYS_exit;
    }
    return false;
}

union unwind_rule code_infer_rule(const struct object *object, uint64_t address, bool after_call)
{
    if (is_sigreturn(object, address))
        return (union unwind_rule){.kind = UNWIND_SIGNAL};
    if (after_call && code_is_fiber_start(object, address))
        return (union unwind_rule){.kind = UNWIND_FIBER_ROOT};
    if (is_in_entry_code(object, address - after_call))
        return (union unwind_rule){.kind = UNWIND_ROOT};

    union unwind_rule rule;
    if (return_path_find(object, address, after_call, &rule))
        return rule;
    if (after_call && !may_follow_call(object, address) && is_exit_stub(object, address))
        return (union unwind_rule){.kind = UNWIND_PLANTED};

    /* musl begins every stack with exit(main(...)) or pthread_exit(start(...)). */
    if (after_call && follows_indirect_call(object, address)) {
        if (HAS_BYTES(object, address, "\x89\xc7\xe8") && /* mov %eax, %edi; call */
            prologue_find(object, address, &rule))
            return rule;
        if (HAS_BYTES(object, address, "\x48\x89\xc7\xe8") && /* mov %rax, %rdi; call */
            calls_thread_exit(object, address + 3))
            return (union unwind_rule){.kind = UNWIND_ROOT};
    }
    return (union unwind_rule){.kind = UNWIND_FRAME_POINTER};
}

enum code_verdict code_judge_rule(const struct object *object, uint64_t function, uint64_t address,
                                  bool after_call, union unwind_rule rule)
{
    if (after_call && !may_follow_call(object, address))
        return CODE_SILENT;

    /* A function that never returns has only its start to go by, and a cold part only its end. */
    if (return_path_fits_entry(object, function, address, rule))
        return CODE_CONFIRMS;
    union unwind_rule found;
    if (!return_path_find(object, address, after_call, &found) || found.kind != rule.kind)
        return CODE_SILENT;
    return found.cfa_offset == rule.cfa_offset ? CODE_CONFIRMS : CODE_CONTRADICTS;
}
