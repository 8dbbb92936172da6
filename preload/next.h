/* The real functions behind the library's wrappers, as dlsym(RTLD_NEXT) would find them. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "preload/abi.h"
#include "preload/loaded.h"
#include "preload/wrapped.h"

/* For each function that calls one of those definitions on the program's behalf. */
#define WRAPPER __attribute__((section(PRELOAD_WRAPPER_SECTION)))
#define EXPORT __attribute__((visibility("default"))) WRAPPER

#define ENUMERATOR(name) WRAPPED_##name,
enum wrapped {
    WRAPPED_FUNCTIONS(ENUMERATOR) WRAPPED_COUNT,
    WRAPPED_C_ALLOCATOR_COUNT = WRAPPED_mallocx,
    WRAPPED_ALLOCATOR_COUNT = WRAPPED__Fork,
};
#undef ENUMERATOR

struct definition {
    void *_Atomic function;
    /* A call of a wrapper from this range is nested in the function, and is not counted again. */
    uintptr_t code_start;
    uintptr_t code_size;
    bool only_forwards; /* to an allocator in the program itself, which has probes */
};

#pragma GCC visibility push(hidden)
/* The first of each name after this library, in the loader's order of search. */
extern struct definition next_definitions[WRAPPED_COUNT];
extern const char *const next_names[WRAPPED_COUNT];

/* The file's own definition, or NULL. */
const Elf64_Sym *next_symbol(const struct loaded *file, enum wrapped which);
/* Fills in all that are missing. It allocates nothing, and may be called at any time. */
__attribute__((cold)) void next_find(void);

/*
 * Hides the symbols of wrappers that have nothing to wrap. Programs test for jemalloc by a weak
 * reference to its functions, and a C program's C++ plugins must bind to the operators of their own
 * runtime.
 */
void next_withdraw_unused(void);
#pragma GCC visibility pop

static inline const struct definition *next_definition(enum wrapped which)
{
    if (!atomic_load_explicit(&next_definitions[which].function, memory_order_acquire))
        next_find();
    return &next_definitions[which];
}

#define NEXT(name) ((__typeof__(&name))next_definition(WRAPPED_##name)->function)
