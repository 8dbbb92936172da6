/* Spends its time under one frame of 300 kB. */
#include "spin.h"

#include <string.h>

enum {
    FRAME_BYTES = 300 * 1024
};

FRAME void leaf(char *buffer)
{
    __asm__ volatile("" ::"r"(buffer) : "memory");
    spin_ms(DEFAULT_SPIN_MS);
}

FRAME void big_frame(void)
{
    char buffer[FRAME_BYTES];
    memset(buffer, 1, sizeof(buffer));
    leaf(buffer);
    NO_TAIL_CALL();
}

int main(void)
{
    big_frame();
    return 0;
}
