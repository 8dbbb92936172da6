/* Every call on the stack is its function's last instruction. */
#include "spin.h"

FRAME _Noreturn void finish(void)
{
    spin_ms(DEFAULT_SPIN_MS);
    exit(0);
}

FRAME _Noreturn void give_up(void)
{
    finish();
}

int main(void)
{
    give_up();
}
