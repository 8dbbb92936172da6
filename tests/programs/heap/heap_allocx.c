/* jemalloc's own interface. */
#include <jemalloc/jemalloc.h>

#include "heap_site.h"

SITE void by_mallocx(void)
{
    keep(mallocx(1001, MALLOCX_ZERO));
}

SITE void by_rallocx(void)
{
    keep(rallocx(keep(mallocx(10, 0)), 20002, 0));
}

SITE void failed_xallocx(void)
{
    CHECK(xallocx(keep(mallocx(32, 0)), 100000, 0, 0) == 32);
}

SITE void freed(void)
{
    dallocx(keep(mallocx(300, 0)), 0);
    sdallocx(keep(mallocx(4000, 0)), 4000, 0);
}

int main(void)
{
    by_mallocx();
    by_rallocx();
    failed_xallocx();
    freed();
    return 0;
}
