/* heap_dlopen LIBRARY PREFIX: loads an allocator and uses it at once. */
#include <dlfcn.h>

#include "heap_site.h"

static void *find(void *library, const char *prefix, const char *function)
{
    char name[64];
    snprintf(name, sizeof name, "%s%s", prefix, function);
    return keep(dlsym(library, name));
}

SITE void with_loaded(void *(*allocate)(size_t), void (*release)(void *))
{
    keep(allocate(4321));
    release(keep(allocate(1000)));
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    void *library = keep(dlopen(argv[1], RTLD_NOW));
    with_loaded(find(library, argv[2], "malloc"), find(library, argv[2], "free"));
    return 0;
}
