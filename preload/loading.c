/*
 * glibc's dlopen and dlmopen go by their caller's address to choose a search path and a namespace,
 * so their wrappers must end with a jump. They cannot do anything afterwards. But the start-up code
 * that gcc and clang link into each library calls __gmon_start__ before any constructor.
 */
#include "preload/loading.h"

#include <dlfcn.h>

#include "preload/loaded.h"
#include "preload/next.h"
#include "preload/process.h"

static _Atomic uint64_t settled_count; /* 0 before start-up */
static void (*next_hook)(void);

static void find_next_hook(const struct loaded *file, void *context)
{
    bool *is_past_self = context;
    const Elf64_Sym *symbol = *is_past_self ? loaded_symbol(file, "__gmon_start__") : NULL;
    if (symbol && !next_hook)
        next_hook = loaded_function(file, symbol);
    *is_past_self |= loaded_is_self(file);
}

void loading_start(void)
{
    loaded_for_each(find_next_hook, &(bool){false});
    settled_count = loaded_count() + 1;
}

static void settle_if_changed(uint32_t facts)
{
    uint64_t count = loaded_count() + 1;
    if (settled_count && atomic_exchange(&settled_count, count) != count)
        process_settle(PRELOAD_LOADED, facts);
}

EXPORT void library_starts(void) __asm__("__gmon_start__");
void library_starts(void)
{
    settle_if_changed(0);
    if (next_hook)
        next_hook();
}

/* musl has no dlmopen, no such hook, and no use for the caller's address. */
static __attribute__((noinline)) WRAPPER void *open_and_settle(const char *path, int flags)
{
    void *handle = NEXT(dlopen)(path, flags);
    settle_if_changed(PRELOAD_HAS_RUN_ON);
    return handle;
}

EXPORT void *dlopen(const char *path, int flags)
{
    __typeof__(&dlopen) next = NEXT(dlopen);
    return next_definitions[WRAPPED_dlmopen].function ? next(path, flags)
                                                      : open_and_settle(path, flags);
}

/* Another namespace has a C library of its own, and none of these wrappers. */
static __attribute__((noinline)) void prepare_namespace(Lmid_t namespace)
{
    if (namespace == LM_ID_BASE)
        return;
    process_want_probes();
    process_settle(PRELOAD_LOADED, 0);
}

EXPORT void *dlmopen(Lmid_t namespace, const char *path, int flags)
{
    prepare_namespace(namespace);
    return NEXT(dlmopen)(namespace, path, flags);
}
