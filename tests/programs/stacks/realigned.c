/* An over-aligned local beside one of variable size: gcc describes that CFA by an expression. */
#include "spin.h"

FRAME void leaf(char *aligned, char *variable)
{
    __asm__ volatile("" ::"r"(aligned), "r"(variable) : "memory");
    spin_ms(DEFAULT_SPIN_MS);
}

FRAME void realign(int bytes)
{
    _Alignas(256) char aligned[256];
    char variable[bytes];
    leaf(aligned, variable);
    NO_TAIL_CALL();
}

FRAME void outer(int bytes)
{
    realign(bytes);
    NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
    outer(argument_or(argc, argv, 1, 1000));
    return 0;
}
