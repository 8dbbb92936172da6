/*
 * The functions of Go's runtime that need special unwind rules, such as those that switch stacks.
 */
#pragma once

#include "object/go/function.h"

enum {
    GO_MAX_SWITCHER_BYTES = 1024 /* of a function that moves to another stack */
};

enum go_role {
    GO_ORDINARY,
    GO_ROOT,
    GO_LEAVES_FOR_GOOD, /* once on the new stack, it has no caller */
    GO_SIGNAL_HANDLER,  /* Go's own tracebacks end here, but the kernel's frame follows */
    GO_SIGNAL_RETURN,
    GO_INJECTED, /* a signal handler made it look called from the interrupted instruction */
    GO_CALLS_C,
    GO_GROWS_STACK,
    GO_USES_SYSTEM_STACK,
};

enum go_role go_role_of(const struct go_function *function);

/* Finds runtime.systemstack, whose code shows the runtime's layout, at or shortly before `near`. */
bool go_find_systemstack(const struct pclntab *table, const struct go_function *near,
                         struct go_function *systemstack);
