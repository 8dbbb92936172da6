/*
 * A function such as mi_malloc has no wrapper. hotwick sees which files import one; this sees who
 * looks one up, as foreign function interfaces do. dlsym goes by its caller's address, so its
 * wrapper must end with a jump.
 */
#include <dlfcn.h>
#include <string.h>

#include "preload/loaded.h"
#include "preload/next.h"
#include "preload/process.h"

struct lookup {
    const char *name;
    bool is_defined;
};

static bool names_prefixed_allocator(const char *name)
{
    static const char *const prefixes[] = {ALLOCATOR_PREFIXES};
    static const char *const stems[] = {"alloc", "align", "free", "new", "delete"};
    bool has_prefix = false;
    for (size_t i = 0; i < sizeof(prefixes) / sizeof(*prefixes); i++)
        has_prefix |= !strncmp(name, prefixes[i], strlen(prefixes[i]));
    for (size_t i = 0; has_prefix && i < sizeof(stems) / sizeof(*stems); i++) {
        if (strstr(name, stems[i]))
            return true;
    }
    return false;
}

static void look_in(const struct loaded *file, void *context)
{
    struct lookup *lookup = context;
    lookup->is_defined |= loaded_symbol(file, lookup->name) != NULL;
}

static __attribute__((noinline)) void prepare_for(const char *name)
{
    struct lookup lookup = {name, false};
    if (name && !process_wants_probes() && names_prefixed_allocator(name))
        loaded_for_each(look_in, &lookup);
    if (!lookup.is_defined)
        return;
    process_want_probes();
    process_settle(PRELOAD_LOADED, 0);
}

EXPORT void *dlsym(void *handle, const char *name)
{
    prepare_for(name);
    return NEXT(dlsym)(handle, name);
}
