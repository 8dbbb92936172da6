/* What machine code says about the stack where CFI is silent. One folder per architecture. */
#pragma once

#include "object/object.h"
#include "unwind/rule.h"

/* Whether the file's code is of the kind that this build can unwind. */
bool code_is_native(const struct object *object);

/* Whether `address` starts the trampoline to which makecontext() makes a fiber return. */
bool code_is_fiber_start(const struct object *object, uint64_t address);

/* Whether `address` follows a clone system call, before parent and child part ways. */
bool code_is_after_clone(const struct object *object, uint64_t address);

/* The rule at the instruction at `address`; UNWIND_FRAME_POINTER if the code does not prove one. */
union unwind_rule code_infer_rule(const struct object *object, uint64_t address, bool after_call);
