/* Stacks whose ends are easy to mistake. The argument picks one; see switching_x86_64.S. */
#include "spin.h"

#include <string.h>
#include <unistd.h>

enum {
    FIBER_STACK_BYTES = 128 * 1024
};

void start_fiber(void *top, void (*function)(void), void (*returns_to)(void));
void call_on_stack(void *top, void (*function)(void));
void exit_stub(void);
void after_finished_call(void);
void understated_frame(void (*function)(void), void (*pushed)(void));
void understated_leaf(long steps);
void undefined_return(void (*function)(void));
void tail_of_calls(void (*function)(void));

FRAME void leaf(void)
{
    spin_ms(DEFAULT_SPIN_MS);
}

FRAME void fiber_main(void)
{
    leaf();
    spin_ms(DEFAULT_SPIN_MS);
    _exit(0);
}

FRAME void run_fiber(void (*returns_to)(void))
{
    char *stack = memset(malloc(FIBER_STACK_BYTES), 0x5a, FIBER_STACK_BYTES);
    start_fiber(stack + FIBER_STACK_BYTES, fiber_main, returns_to);
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    if (!strcmp(mode, "null"))
        run_fiber(NULL);
    if (!strcmp(mode, "planted"))
        run_fiber(exit_stub);
    if (!strcmp(mode, "linked"))
        call_on_stack((char *)malloc(FIBER_STACK_BYTES) + FIBER_STACK_BYTES, leaf);
    if (!strcmp(mode, "zeros"))
        understated_frame(leaf, NULL);
    if (!strcmp(mode, "pointers"))
        understated_frame(leaf, exit_stub);
    if (!strcmp(mode, "stale"))
        understated_frame(leaf, after_finished_call);
    if (!strcmp(mode, "undefined"))
        undefined_return(leaf);
    if (!strcmp(mode, "calls"))
        tail_of_calls(leaf);
    if (!strcmp(mode, "leaf")) {
        FOR_CPU_MS (DEFAULT_SPIN_MS)
            understated_leaf(SPIN_STEPS);
    }
    NO_TAIL_CALL();
    return 0;
}
