/* The functions that this library wraps, and the definitions that its own ones hide. */
#pragma once

#include <stdatomic.h>

#define EXPORT __attribute__((visibility("default")))

/* clang-format off */
#define NEW_OPERATORS(X) \
    X(_Znwm) X(_ZnwmRKSt9nothrow_t) X(_ZnwmSt11align_val_t) X(_ZnwmSt11align_val_tRKSt9nothrow_t) \
    X(_Znam) X(_ZnamRKSt9nothrow_t) X(_ZnamSt11align_val_t) X(_ZnamSt11align_val_tRKSt9nothrow_t)

/* All take the block first, and at most two more words. */
#define SIZED_RELEASES(X) \
    X(_ZdlPv) X(_ZdlPvm) X(_ZdlPvRKSt9nothrow_t) X(_ZdlPvSt11align_val_t) \
    X(_ZdlPvmSt11align_val_t) X(_ZdlPvSt11align_val_tRKSt9nothrow_t) \
    X(_ZdaPv) X(_ZdaPvm) X(_ZdaPvRKSt9nothrow_t) X(_ZdaPvSt11align_val_t) \
    X(_ZdaPvmSt11align_val_t) X(_ZdaPvSt11align_val_tRKSt9nothrow_t) \
    X(dallocx) X(sdallocx) X(free_sized) X(free_aligned_sized)

#define FOLDER_ACTIONS(X) X(posix_spawn_file_actions_addchdir) X(posix_spawn_file_actions_addchdir_np)
#define FOLDER_FD_ACTIONS(X) \
    X(posix_spawn_file_actions_addfchdir) X(posix_spawn_file_actions_addfchdir_np)

#define WRAPPED_FUNCTIONS(X) \
    X(malloc) X(calloc) X(realloc) X(reallocarray) X(free) \
    X(posix_memalign) X(aligned_alloc) X(memalign) X(valloc) X(pvalloc) \
    X(mallocx) X(rallocx) X(xallocx) NEW_OPERATORS(X) SIZED_RELEASES(X) \
    X(fork) X(execve) X(execvpe) X(execveat) X(fexecve) X(posix_spawn) X(posix_spawnp) \
    X(system) X(popen) FOLDER_ACTIONS(X) FOLDER_FD_ACTIONS(X)
/* clang-format on */

enum wrapped {
#define ENUMERATOR(name) WRAPPED_##name,
    WRAPPED_FUNCTIONS(ENUMERATOR)
#undef ENUMERATOR
    WRAPPED_COUNT
};

extern __attribute__((visibility("hidden"))) void *_Atomic next_functions[WRAPPED_COUNT];

/* Fills in all that are missing. It allocates nothing, and may be called at any time. */
__attribute__((cold)) void next_find(void);

static inline void *next_function(enum wrapped which)
{
    if (!atomic_load_explicit(&next_functions[which], memory_order_relaxed))
        next_find();
    return atomic_load_explicit(&next_functions[which], memory_order_relaxed);
}

#define NEXT(name) ((__typeof__(&name))next_function(WRAPPED_##name))

/*
 * Takes back the wrappers that have nothing to wrap. Programs test for jemalloc by a weak reference
 * to its functions, and a C program's C++ plugins must bind to the operators of their own runtime.
 */
void next_withdraw_unused(void);
