/* chain [MS]: spends its time in main > outer > middle > leaf. */
#include "spin.h"

FRAME void leaf(long ms)
{
    spin_ms(ms);
}

FRAME void middle(long ms)
{
    leaf(ms);
    NO_TAIL_CALL();
}

FRAME void outer(long ms)
{
    middle(ms);
    NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
    outer(argument_or(argc, argv, 1, DEFAULT_SPIN_MS));
    return 0;
}
