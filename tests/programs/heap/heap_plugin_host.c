/*
 * heap_plugin_host HOW FILE: gets an allocator past the symbols that a preloaded library defines.
 *   deepbind  a plugin that prefers its own dependencies' symbols
 *   dlmopen   a plugin in a new namespace, with a C library of its own
 *   handle    malloc and free, looked up in the C library itself
 *   plain     a plugin, by a name that only this program's search path finds
 */
#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>

#include "heap_site.h"

static void *(*make)(size_t size);
static void (*drop)(void *block);

SITE void real_leak(void)
{
    for (int i = 0; i < 8; i++)
        keep(make(1 << 20));
}

SITE void no_leak(void *(*allocate)(size_t size))
{
    for (int i = 0; i < 4; i++)
        drop(keep(allocate(1 << 20)));
    __asm__ volatile("");
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    bool is_apart = !strcmp(argv[1], "dlmopen");
    bool is_direct = !strcmp(argv[1], "handle");
    int flags = RTLD_NOW | (strcmp(argv[1], "deepbind") ? 0 : RTLD_DEEPBIND);
    void *file = is_apart ? dlmopen(LM_ID_NEWLM, argv[2], flags) : dlopen(argv[2], flags);
    CHECK(file);
    make = dlsym(file, is_direct ? "malloc" : "plugin_make");
    drop = dlsym(file, is_direct ? "free" : "plugin_drop");

    real_leak();
    /* Where both have one allocator, the plugin frees what the host has allocated. */
    no_leak(is_apart || dlsym(RTLD_DEFAULT, "mallocx") ? make : malloc);
    return 0;
}
