/* A malloc of the program's own that gets its blocks from the next one, as tracers and tests have.
 */
#include <dlfcn.h>

#include "heap_site.h"

enum {
    BLOCKS = 4000
};

__attribute__((noinline)) void *malloc(size_t size)
{
    static void *(*next)(size_t);
    if (!next)
        next = dlsym(RTLD_NEXT, "malloc");
    return keep(next(size));
}

SITE void through_both(void)
{
    for (int i = 0; i < BLOCKS; i++) {
        void *block = keep(malloc(1000));
        if (i % 2)
            free(block);
    }
}

int main(void)
{
    through_both();
    return 0;
}
