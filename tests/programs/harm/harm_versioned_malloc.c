/* A library whose malloc has a version of its own, so that no call for glibc's is bound to it. */
#include <stdlib.h>

void *malloc(size_t size)
{
    (void)size;
    abort();
}
