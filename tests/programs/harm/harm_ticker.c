/*
 * Allocates and prints a line each millisecond until its input ends, and then allocates 100 blocks.
 * With the argument "mapped", it has libc mapped as data until a first byte comes on its input.
 */
#include <fcntl.h>
#include <gnu/libc-version.h>
#include <string.h>
#include <sys/mman.h>

#include "harm.h"

SITE void tick(void)
{
    free(keep(malloc(1000)));
    say("tick");
}

SITE void at_the_end(void)
{
    for (int i = 0; i < 100; i++)
        free(keep(malloc(1000)));
}

static void tick_until_input(void)
{
    /* A tracer's attach does not make poll fail, since the kernel restarts it. */
    while (!input_ends_within(1))
        tick();
}

static void tick_with_libc_mapped(void)
{
    Dl_info found;
    CHECK(dladdr(gnu_get_libc_version(), &found));
    int fd = open(found.dli_fname, O_RDONLY);
    size_t size = lseek(fd, 0, SEEK_END);
    void *view = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    CHECK(view != MAP_FAILED);
    tick_until_input();
    CHECK(getchar() != EOF && munmap(view, size) == 0);
}

int main(int argc, char **argv)
{
    if (argc > 1 && !strcmp(argv[1], "mapped"))
        tick_with_libc_mapped();
    tick_until_input();
    at_the_end();
    return 0;
}
