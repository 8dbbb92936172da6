/* Infers unwind rules from machine code that has no CFI. One folder per architecture. */
#pragma once

#include "object/object.h"
#include "unwind/rule.h"

/* Whether the file is for the architecture that hotwick was built for. */
bool code_is_native(const struct object *object);

/* Whether `address` starts the trampoline to which makecontext() makes a fiber return. */
bool code_is_fiber_start(const struct object *object, uint64_t address);

/*
 * Whether `address` follows a clone system call, before the branch that separates parent and child.
 */
bool code_is_after_clone(const struct object *object, uint64_t address);

/*
 * The size of the veneer at `address`, or 0: a few instructions without CFI that a linker adds to
 * reach far code, or to avoid a CPU's erratum. They end by jumping to `target`.
 */
uint64_t code_veneer_at(const struct object *object, uint64_t address, uint64_t *target);

/*
 * The rule at the instruction at `address`. If the code proves none, it is
 * UNWIND_FRAME_POINTER, or UNWIND_DEAD_END where that could skip the caller.
 */
union unwind_rule code_infer_rule(const struct object *object, uint64_t address, bool after_call);

enum code_verdict {
    CODE_SILENT = 1, /* the code proves nothing either way */
    CODE_CONFIRMS,
    CODE_CONTRADICTS,
};

/*
 * Checks `rule`, the CFI's rule at `address` in the function that starts at `function`: does the
 * machine code keep its return address in the same place?
 */
enum code_verdict code_judge_rule(const struct object *object, uint64_t function, uint64_t address,
                                  bool after_call, union unwind_rule rule);

/*
 * For code without CFI: visits, in order, the parts of the range that lie in functions which begin
 * by setting up a frame pointer. It visits none unless most functions there do so, as in Chromium.
 */
void code_visit_framed(const struct object *object, uint64_t start, uint64_t end,
                       void (*visit)(void *context, uint64_t start, uint64_t end), void *context);
