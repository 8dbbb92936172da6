/* Calls a shared mimalloc by its own names and by the usual ones, with each other's blocks. */
#include <mimalloc.h>

#include "heap_site.h"

SITE void by_both_names(void)
{
    keep(mi_zalloc(3000000));
    free(keep(mi_malloc(1000000)));
    mi_free(keep(malloc(2000000)));
    __asm__ volatile("");
}

int main(void)
{
    by_both_names();
    return 0;
}
