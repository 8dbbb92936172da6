/* Spends its time in the pieces that gcc cuts out of functions. */
#include "spin.h"

enum {
    EACH_MS = 40
};

/* When gcc makes these two depends on its version, so they get their symbols by hand. */
static void partial(void) __asm__("partial.part.0");
static void specialised(void) __asm__("specialised.constprop.0.isra.0");

FRAME static void partial(void)
{
    spin_ms(EACH_MS);
}

FRAME static void specialised(void)
{
    spin_ms(EACH_MS);
}

FRAME __attribute__((cold)) void seldom(void)
{
    NO_TAIL_CALL();
}

/* The branch that calls a cold function becomes split.cold. */
FRAME void split(int unlikely)
{
    if (unlikely) {
        seldom();
        spin_ms(EACH_MS);
    }
    NO_TAIL_CALL();
}

int main(void)
{
    partial();
    specialised();
    split(1);
    return 0;
}
