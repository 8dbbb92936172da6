/* Spends its time on a stack made by makecontext. */
#include "spin.h"

#include <string.h>
#include <ucontext.h>

enum {
    FIBER_STACK_BYTES = 128 * 1024
};

FRAME void fiber_leaf(void)
{
    spin_ms(DEFAULT_SPIN_MS);
}

FRAME void fiber_main(void)
{
    fiber_leaf();
    NO_TAIL_CALL();
}

int main(void)
{
    ucontext_t caller, fiber;
    getcontext(&fiber);
    fiber.uc_link = &caller;
    fiber.uc_stack.ss_size = FIBER_STACK_BYTES;
    /* Not zeroes, which an unwinder that runs past the root could take for an end mark. */
    fiber.uc_stack.ss_sp = memset(malloc(FIBER_STACK_BYTES), 0x5a, FIBER_STACK_BYTES);
    makecontext(&fiber, fiber_main, 0);
    return swapcontext(&caller, &fiber);
}
