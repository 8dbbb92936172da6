/* deep DEPTH: spends its time under DEPTH frames of descend. */
#include "spin.h"

FRAME void leaf(void)
{
    spin_ms(DEFAULT_SPIN_MS);
}

FRAME void descend(long depth)
{
    if (depth > 1)
        descend(depth - 1);
    else
        leaf();
    NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
    descend(argument_or(argc, argv, 1, 1));
    return 0;
}
