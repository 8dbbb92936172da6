/* A library that allocates and frees for its host, and leaks a block as it is loaded. */
#include "heap_site.h"

SITE __attribute__((constructor)) void as_plugin_loads(void)
{
    keep(malloc(77));
}

void *plugin_make(size_t size)
{
    return keep(malloc(size));
}

void plugin_drop(void *block)
{
    free(block);
    __asm__ volatile("");
}
