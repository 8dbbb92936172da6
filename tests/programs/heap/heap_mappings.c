/* Maps memory without the allocator, and through it. */
#include <fcntl.h>
#include <sys/mman.h>

#include "heap_site.h"

#define UNIT ((size_t)1 << 16)

static char *map(size_t size, int flags, int fd)
{
    char *start = mmap(NULL, size, PROT_READ, MAP_PRIVATE | flags, fd, 0);
    CHECK(start != MAP_FAILED);
    return start;
}

SITE void kept(void)
{
    map(3 * UNIT, MAP_ANONYMOUS, -1);
}

SITE void unmapped(void)
{
    munmap(map(5 * UNIT, MAP_ANONYMOUS, -1), 5 * UNIT);
}

SITE void holed(void)
{
    munmap(map(8 * UNIT, MAP_ANONYMOUS, -1) + 2 * UNIT, 2 * UNIT);
}

SITE void remapped(void)
{
    CHECK(mremap(map(UNIT, MAP_ANONYMOUS, -1), UNIT, 9 * UNIT, MREMAP_MAYMOVE) != MAP_FAILED);
}

SITE void of_file(void)
{
    map(UNIT, 0, open("/proc/self/exe", O_RDONLY));
}

SITE void large_block(void)
{
    keep(malloc(3000001));
}

int main(void)
{
    kept();
    unmapped();
    holed();
    remapped();
    of_file();
    large_block();
    return 0;
}
