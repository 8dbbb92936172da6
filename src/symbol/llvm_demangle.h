/*
 * LLVM's C++ demangler, from libc++abi. It reads what libiberty cannot, such as the constraints of
 * C++20. It allocates from one fixed block, so an aborted run leaks nothing, and a name that would
 * expand to gigabytes fails early.
 */
#pragma once

#include "symbol/watchdog.h"

/* All zeros is ready for use. */
struct llvm_demangler {
    struct watchdog *watchdog;
    char *memory;
    size_t used;
};

void llvm_demangler_deinit(struct llvm_demangler *demangler);

/*
 * Call it inside a run of `watchdog`, which it abandons if memory runs out. Returns NULL if the
 * name is not valid, or else text that lasts until the next call.
 */
const char *llvm_demangle(struct llvm_demangler *demangler, struct watchdog *watchdog,
                          const char *name);
