/* The pieces of start-up and signal code that C libraries and the vDSO write without CFI. */
#include "object/code.h"

#include <elf.h>
#include <sys/syscall.h>

#include "object/aarch64/decode.h"
#include "object/aarch64/prologue.h"
#include "object/aarch64/return_path.h"
#include "object/entry.h"
#include "unwind/snapshot.h"

enum {
    SYSTEM_CALL_BYTES = 2 * INSTRUCTION_BYTES,
    /* After clone come a test and two branches; then the child loads an argument, and calls. */
    PARTING_BYTES = 3 * INSTRUCTION_BYTES,
    THREAD_START_BYTES = 3 * INSTRUCTION_BYTES,
    SHORT_VENEER_BYTES = 2 * INSTRUCTION_BYTES,
    SETCONTEXT_BYTES = 48,
    NEXT_CONTEXT_REGISTER = 19,
};

/* OPERATION_TRAP outside the file. */
static struct instruction decode(const struct object *object, uint64_t address)
{
    struct instruction instruction;
    return instruction_at(object, address, &instruction) ? instruction : instruction_decode(0, 0);
}

/* Whether mov x8, #number; svc begins at one of the addresses from `first` to `last`. */
static bool has_system_call(const struct object *object, uint64_t first, uint64_t last, int number)
{
    for (uint64_t into = 0; into <= last - first; into += INSTRUCTION_BYTES) {
        struct instruction move = decode(object, first + into);
        if (move.operation == OPERATION_CONSTANT && move.first == REGISTER_SYSTEM_CALL &&
            move.immediate == number &&
            decode(object, first + into + INSTRUCTION_BYTES).operation == OPERATION_SYSTEM_CALL)
            return true;
    }
    return false;
}

bool code_is_native(const struct object *object)
{
    return object->is_64_bit && object->machine == EM_AARCH64;
}

bool code_is_fiber_start(const struct object *object, uint64_t address)
{
    if (decode(object, address).operation == OPERATION_HINT)
        address += INSTRUCTION_BYTES;

    /* mov x0, x19; cbnz x0, setcontext, which begins by setting the signal mask. */
    struct instruction move = decode(object, address);
    if (move.operation != OPERATION_ADD || move.first || move.base != NEXT_CONTEXT_REGISTER)
        return false;
    struct instruction branch = decode(object, address + INSTRUCTION_BYTES);
    return branch.operation == OPERATION_BRANCH && !branch.base &&
           has_system_call(object, branch.target, branch.target + SETCONTEXT_BYTES,
                           SYS_rt_sigprocmask);
}

bool code_is_after_clone(const struct object *object, uint64_t address)
{
    uint64_t last = address - SYSTEM_CALL_BYTES;
    return has_system_call(object, last - PARTING_BYTES, last, SYS_clone) ||
           has_system_call(object, last - PARTING_BYTES, last, SYS_clone3);
}

uint64_t code_veneer_at(const struct object *object, uint64_t address, uint64_t *target)
{
    struct instruction first = decode(object, address);
    struct instruction second = decode(object, address + INSTRUCTION_BYTES);
    struct instruction third = decode(object, address + SHORT_VENEER_BYTES);

    /* adrp x16; add x16; br x16 */
    if (first.operation == OPERATION_ADDRESS && second.operation == OPERATION_ADD &&
        second.base == first.first && third.operation == OPERATION_JUMP_REGISTER &&
        third.base == second.first) {
        *target = first.target + second.immediate;
        return SHORT_VENEER_BYTES + INSTRUCTION_BYTES;
    }
    if (first.operation == OPERATION_JUMP) {
        *target = first.target;
        return INSTRUCTION_BYTES;
    }

    /* One instruction that a Cortex-A53 may get wrong in its own place, and the way back. */
    *target = second.target;
    return !instruction_ends_flow(&first) && second.operation == OPERATION_JUMP ? SHORT_VENEER_BYTES
                                                                                : 0;
}

/* The child of clone calls the thread's function, and exits with its result. */
static bool is_thread_start(const struct object *object, uint64_t lookup)
{
    for (uint64_t into = 0; into < THREAD_START_BYTES; into += INSTRUCTION_BYTES) {
        struct instruction instruction = decode(object, lookup + into);
        uint64_t next = lookup + into + INSTRUCTION_BYTES;
        if (instruction_ends_flow(&instruction) || instruction.operation == OPERATION_BRANCH)
            break;
        if (instruction.operation == OPERATION_CALL_REGISTER)
            return has_system_call(object, next, next, SYS_exit);
    }
    return false;
}

static bool is_in_entry_code(const struct object *object, uint64_t lookup)
{
    if (!entry_is_near(object, lookup))
        return false;

    /* glibc's ends with two calls, neither of which returns. */
    unsigned calls = 0;
    for (uint64_t at = object->entry; at < lookup; at += INSTRUCTION_BYTES) {
        struct instruction instruction = decode(object, at);
        calls = instruction_is_call(&instruction) ? calls + 1 : 0;
        if (calls == 2 || instruction_ends_flow(&instruction))
            return false;
    }
    return decode(object, lookup).operation != OPERATION_RETURN;
}

union unwind_rule code_infer_rule(const struct object *object, uint64_t address, bool after_call)
{
    uint64_t lookup = address - (after_call ? INSTRUCTION_BYTES : 0);
    if (has_system_call(object, address - INSTRUCTION_BYTES, address, SYS_rt_sigreturn))
        return (union unwind_rule){.kind = UNWIND_SIGNAL};
    if (after_call && code_is_fiber_start(object, address))
        return (union unwind_rule){.kind = UNWIND_FIBER_ROOT};
    if (is_in_entry_code(object, lookup) || is_thread_start(object, lookup))
        return (union unwind_rule){.kind = UNWIND_ROOT};

    union unwind_rule rule;
    enum return_path path = return_path_find(object, address, after_call, &rule);
    if (path == RETURN_PATH_FOUND)
        return rule;

    /* A sample inside sigreturn has its pc just past the call, where another function may begin. */
    uint64_t before = address - SYSTEM_CALL_BYTES;
    if (has_system_call(object, before, before, SYS_rt_sigreturn))
        return (union unwind_rule){.kind = UNWIND_SIGNAL};

    bool has_frame = path == RETURN_PATH_HAS_FRAME;
    if (prologue_find(object, address, has_frame, &rule))
        return rule;

    /* In a leaf, fp points at the caller's record: to follow it would skip the caller. */
    return (union unwind_rule){.kind = has_frame ? UNWIND_FRAME_POINTER : UNWIND_DEAD_END};
}

enum code_verdict code_judge_rule(const struct object *object, uint64_t function, uint64_t address,
                                  bool after_call, union unwind_rule rule)
{
    (void)function;
    struct instruction before = decode(object, address - INSTRUCTION_BYTES);
    if (after_call && !instruction_is_call(&before))
        return CODE_SILENT;

    union unwind_rule found = code_infer_rule(object, address, after_call);
    if (found.kind != UNWIND_SP && found.kind != UNWIND_FP)
        return CODE_SILENT;

    /* The code may count from sp where the CFI counts from fp. Both then name the frame record. */
    if (found.kind != rule.kind)
        return unwind_rule_saves_fp(rule) && found.extra == rule.extra ? CODE_CONFIRMS
                                                                       : CODE_SILENT;
    return found.cfa_offset + unwind_rule_lr_offset(found) ==
                   rule.cfa_offset + unwind_rule_lr_offset(rule)
               ? CODE_CONFIRMS
               : CODE_CONTRADICTS;
}

/* Nothing marks where a function begins: linkers pad with zeros, and most need no padding. */
void code_visit_framed(const struct object *object, uint64_t start, uint64_t end,
                       void (*visit)(void *context, uint64_t start, uint64_t end), void *context)
{
    (void)object;
    (void)start;
    (void)end;
    (void)visit;
    (void)context;
}
