/* The functions of the running kernel and its modules, as places for kprobes. */
#pragma once

#include "base/error.h"
#include "base/intern.h"

struct kernel_function {
    const char *name;
    const char *module; /* NULL for the kernel itself */
    uint64_t address;   /* 0 where the kernel hides it */
};

/* All zeros is empty. Two functions may have one name, and two names one address. */
struct kernel_functions {
    VECTOR(struct kernel_function) list;
    struct intern strings;
};

MUST_USE struct error *kernel_functions_read(struct kernel_functions *functions);
void kernel_functions_deinit(struct kernel_functions *functions);

/* False for a part that the compiler moved out of a function: it is jumped to, never called. */
bool kernel_function_is_entry(const struct kernel_function *function);
/* The bytes up to the next function; UINT64_MAX if that is not known. */
uint64_t kernel_function_room(const struct kernel_functions *functions,
                              const struct kernel_function *function);
