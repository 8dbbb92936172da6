/* Leaks at ten kinds of site. tests/support/heap.py lists the right figures. */
#include <malloc.h>
#include <pthread.h>
#include <string.h>

#include "heap_site.h"

SITE __attribute__((constructor)) void before_main(void)
{
    keep(malloc(77));
}

SITE void by_malloc(void)
{
    for (int i = 0; i < 3; i++)
        keep(malloc(1001));
}

SITE void by_calloc(void)
{
    keep(calloc(7, 301));
}

SITE void by_realloc(void)
{
    keep(realloc(keep(malloc(10)), 300003));
}

SITE void by_reallocarray(void)
{
    keep(reallocarray(NULL, 11, 401));
}

SITE void by_posix_memalign(void)
{
    void *block;
    CHECK(posix_memalign(&block, 256, 5005) == 0);
    keep(block);
}

SITE void by_aligned_alloc(void)
{
    keep(aligned_alloc(64, 6016));
}

SITE void by_memalign(void)
{
    keep(memalign(128, 7007));
}

SITE void by_valloc(void)
{
    keep(valloc(8009));
}

SITE void by_strdup(void)
{
    keep(strdup("twenty-two characters."));
}

SITE void *in_thread(void *unused)
{
    keep(malloc(9011));
    return unused;
}

SITE void churn(void)
{
    for (int i = 0; i < 50; i++)
        free(keep(malloc(100)));
}

SITE void spike(void)
{
    free(keep(malloc(5000000)));
}

int main(void)
{
    by_malloc();
    by_calloc();
    by_realloc();
    by_reallocarray();
    by_posix_memalign();
    by_aligned_alloc();
    by_memalign();
    by_valloc();
    by_strdup();

    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, in_thread, NULL) == 0);
    pthread_join(thread, NULL);

    churn();
    spike();
    return 0;
}
