/* Spends its time inside calloc, where a heap profile has a return probe. */
#include <malloc.h>

#include "spin.h"

enum {
    BLOCK_BYTES = 4 << 20
};

static void *volatile block;

FRAME void allocate(void)
{
    block = calloc(1, BLOCK_BYTES);
    free(block);
    NO_TAIL_CALL();
}

int main(void)
{
    /* Memory that is used again has to be cleared. */
    mallopt(M_MMAP_THRESHOLD, 2 * BLOCK_BYTES);
    mallopt(M_TRIM_THRESHOLD, 4 * BLOCK_BYTES);
    FOR_CPU_MS (2 * DEFAULT_SPIN_MS)
        allocate();
    return 0;
}
