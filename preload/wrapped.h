/* The functions that the library wraps. hotwick reads the allocators' names here too. */
#pragma once

/* Allocators also export their functions with these prefixes. Those names have no wrappers. */
#define ALLOCATOR_PREFIXES "__libc_", "je_", "_rjem_", "tc_", "mi_"

/* clang-format off */
#define C_ALLOCATORS(X) \
    X(malloc) X(calloc) X(realloc) X(reallocarray) X(free) \
    X(posix_memalign) X(aligned_alloc) X(memalign) X(valloc) X(pvalloc)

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

#define WRAPPED_ALLOCATORS(X) \
    C_ALLOCATORS(X) X(mallocx) X(rallocx) X(xallocx) NEW_OPERATORS(X) SIZED_RELEASES(X)

#define FOLDER_ACTIONS(X) X(posix_spawn_file_actions_addchdir) X(posix_spawn_file_actions_addchdir_np)
#define FOLDER_FD_ACTIONS(X) \
    X(posix_spawn_file_actions_addfchdir) X(posix_spawn_file_actions_addfchdir_np)

#define WRAPPED_FUNCTIONS(X) \
    WRAPPED_ALLOCATORS(X) \
    X(_Fork) X(vfork) X(dlopen) X(dlmopen) X(dlsym) \
    X(execve) X(execvpe) X(execveat) X(fexecve) X(posix_spawn) X(posix_spawnp) \
    X(system) X(popen) FOLDER_ACTIONS(X) FOLDER_FD_ACTIONS(X)
/* clang-format on */
