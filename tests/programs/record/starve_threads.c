/* To preload: once the file "starve" exists, malloc fails on all of hotwick's threads but the
 * first. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void *__libc_malloc(size_t size);

void *malloc(size_t size)
{
    if (gettid() == getpid() || strcmp(program_invocation_short_name, "hotwick") ||
        access("starve", F_OK))
        return __libc_malloc(size);
    errno = ENOMEM;
    return NULL;
}
