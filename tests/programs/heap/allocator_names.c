/* Functions that have an allocator's names: by chance, or as IFUNCs. Nothing runs them. */
#include <stddef.h>

#define KEPT __attribute__((used, noinline))

static char pool[64];
int choice;
void *(*chosen)(size_t, size_t);

KEPT static int valloc(int value)
{
    return value + 1;
}

KEPT int tc_new(int value)
{
    return value + 2;
}

KEPT static void *from_start(size_t size)
{
    return pool + size;
}

KEPT static void *from_end(size_t size)
{
    return pool + sizeof(pool) - size;
}

KEPT static void *resolve_malloc(void)
{
    return choice ? from_start : from_end;
}

KEPT static void *resolve_calloc(void)
{
    return chosen;
}

void *malloc(size_t size) __attribute__((ifunc("resolve_malloc")));
void *calloc(size_t count, size_t size) __attribute__((ifunc("resolve_calloc")));
