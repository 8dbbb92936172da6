/* A shared library whose functions each have several names. Link it with named_library.map. */
#include "spin.h"

enum {
    EACH_MS = 30
};

FRAME void __aliased_internal(void)
{
    spin_ms(EACH_MS);
}

/* As in the C library, the public name is the weak one. */
void aliased(void) __attribute__((weak, alias("__aliased_internal")));
static void a_local(void) __attribute__((used, alias("__aliased_internal")));

FRAME void second_edition(void)
{
    spin_ms(EACH_MS);
}

__asm__(".symver second_edition, versioned@@VERSION_2");

FRAME static void chosen(void)
{
    spin_ms(EACH_MS);
}

__attribute__((used)) static void (*choose(void))(void)
{
    return chosen;
}

void indirect(void) __attribute__((ifunc("choose")));
