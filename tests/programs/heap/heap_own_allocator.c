/*
 * An allocator of the program's own, which is left by longjmp and by a fiber switch.
 * With -DUNPROBEABLE it has an entry point on which the kernel puts no probe.
 */
#include <setjmp.h>
#include <string.h>
#include <ucontext.h>

#include "heap_site.h"

enum {
    SLOT_BYTES = 8192,
    SLOTS = 256
};

static void (*volatile hook)(void);
static jmp_buf escape;
static ucontext_t main_context, fiber_context;

SITE void *malloc(size_t size)
{
    static _Alignas(16) char slots[SLOTS][SLOT_BYTES];
    static size_t used;

    void (*once)(void) = hook;
    hook = NULL;
    if (once)
        once();
    return size <= SLOT_BYTES && used < SLOTS ? slots[used++] : NULL;
}

SITE void free(void *block)
{
    if (block)
        memset(block, 0, SLOT_BYTES);
}

SITE void *calloc(size_t count, size_t size)
{
    return malloc(count * size);
}

SITE void *realloc(void *old, size_t size)
{
    void *block = malloc(size);
    if (block && old) {
        memcpy(block, old, size);
        free(old);
    }
    return block;
}

#ifdef UNPROBEABLE
__asm__(".text; .globl valloc; .type valloc, @function; valloc: hlt; .size valloc, . - valloc");
#endif

static void jump(void)
{
    longjmp(escape, 1);
}

static void yield(void)
{
    swapcontext(&fiber_context, &main_context);
}

SITE void afterwards(void)
{
    keep(realloc(keep(calloc(2, 50)), 1234));
}

SITE void abandoned(void)
{
    /* More than the 64 return probes that the kernel keeps pending for a thread. */
    for (volatile int i = 0; i < 100; i++) {
        hook = jump;
        if (!setjmp(escape))
            keep(malloc(999));
    }
}

SITE void in_fiber(void)
{
    hook = yield;
    keep(malloc(567));
}

static void interleave(void)
{
    static char stack[1 << 16];
    getcontext(&fiber_context);
    fiber_context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    fiber_context.uc_link = &main_context;
    makecontext(&fiber_context, in_fiber, 0);

    swapcontext(&main_context, &fiber_context);
    afterwards();
    swapcontext(&main_context, &fiber_context);
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "fiber") == 0) {
        interleave();
        return 0;
    }
    if (argc > 1)
        abandoned();
    afterwards();
    return 0;
}
