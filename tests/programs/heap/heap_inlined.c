/*
 * An allocator with a fast and a slow path, named as in Redis's jemalloc. With INLINED, its callers
 * get copies of the fast path, as after link-time optimisation.
 */
#include "heap_site.h"

#ifdef INLINED
#define ENTRY static inline __attribute__((always_inline))
#else
#define ENTRY SITE
#endif

enum {
    POOL_BYTES = 1 << 16,
    SMALL_BYTES = 64
};

static char pool[POOL_BYTES];
static size_t used;

static inline void *take(size_t size, size_t *usable)
{
    *usable = size;
    used += size;
    return pool + used - size;
}

SITE void *je_malloc_default(size_t size, size_t *usable)
{
    return take(size, usable);
}

ENTRY void *je_malloc_with_usize(size_t size, size_t *usable)
{
    return size <= SMALL_BYTES ? take(size, usable) : je_malloc_default(size, usable);
}

SITE void *je_calloc_with_usize(size_t count, size_t size, size_t *usable)
{
    return take(count * size, usable);
}

SITE void *je_realloc_with_usize(void *block, size_t size, size_t *old_usable, size_t *usable)
{
    *old_usable = block ? *usable : 0;
    return take(size, usable);
}

SITE void je_free_with_usize(void *block, size_t *usable)
{
    *usable = block != NULL;
}

SITE void by_each_function(void)
{
    size_t old_usable, usable;
    keep(je_malloc_with_usize(10, &usable));
    keep(je_realloc_with_usize(je_calloc_with_usize(4, 50, &usable), 3000, &old_usable, &usable));
    je_free_with_usize(je_malloc_with_usize(40000, &usable), &usable);
}

int main(void)
{
    by_each_function();
    return 0;
}
