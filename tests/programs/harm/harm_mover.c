/*
 * Two ways in which programs move their code to anonymous memory, to run from huge pages. This is
 * a shared library, so that it does not pull its own code away.
 */
#include <string.h>
#include <sys/mman.h>

#include "heap_site.h"

static char *copy_of(const char *code, size_t size)
{
    char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(copy != MAP_FAILED);
    return memcpy(copy, code, size);
}

void move_by_mremap(char *code, size_t size)
{
    char *copy = copy_of(code, size);
    CHECK(mprotect(copy, size, PROT_READ | PROT_EXEC) == 0);
    CHECK(mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, code) == code);
}

void move_by_mmap(char *code, size_t size)
{
    char *copy = copy_of(code, size);
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
    CHECK(mmap(code, size, PROT_READ | PROT_WRITE, flags, -1, 0) == code);
    memcpy(code, copy, size);
    CHECK(mprotect(code, size, PROT_READ | PROT_EXEC) == 0);
    CHECK(munmap(copy, size) == 0);
}
