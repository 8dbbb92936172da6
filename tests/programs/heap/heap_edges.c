/* Calls that fail or do nothing, and blocks that pass between threads. */
#include <pthread.h>
#include <unistd.h>

#include "heap_site.h"

#pragma GCC diagnostic ignored "-Walloc-size-larger-than="

enum {
    HANDED_OVER = 1000,
    THREADS = 2
};

static int queue[2];

SITE void realloc_of_null(void)
{
    keep(realloc(NULL, 111));
}

/* Some allocators return a block of no bytes. */
SITE void realloc_to_zero(void)
{
    free(realloc(keep(malloc(2222)), 0));
}

SITE void realloc_shrinks(void)
{
    keep(realloc(keep(malloc(3000)), 2999));
}

SITE void *kept_by_failed_realloc(void)
{
    return keep(malloc(444));
}

SITE void failures(void *block)
{
    void *stale = block;
    CHECK(posix_memalign(&stale, 3, 100) != 0);
    CHECK(posix_memalign(&stale, 64, TOO_MUCH) != 0);
    CHECK(!malloc(TOO_MUCH));
    CHECK(!calloc(TOO_MUCH + 1, 16));
    CHECK(!reallocarray(block, TOO_MUCH + 1, 16));
    CHECK(!realloc(block, TOO_MUCH));
    free(NULL);
}

SITE void address_reused(void)
{
    free(keep(malloc(56)));
}

SITE void reuses_address(void)
{
    keep(malloc(55));
}

SITE void *producer(void *unused)
{
    for (int i = 0; i < HANDED_OVER; i++) {
        void *block = keep(malloc(200));
        CHECK(write(queue[1], &block, sizeof block) == sizeof block);
    }
    return unused;
}

SITE void consumer(void)
{
    for (int i = 0; i < THREADS * HANDED_OVER; i++) {
        void *block;
        CHECK(read(queue[0], &block, sizeof block) == sizeof block);
        block = keep(realloc(block, 700));
        if (i % 100)
            free(block);
    }
}

int main(void)
{
    realloc_of_null();
    realloc_to_zero();
    realloc_shrinks();
    failures(kept_by_failed_realloc());
    address_reused();
    reuses_address();

    pthread_t threads[THREADS];
    CHECK(pipe(queue) == 0);
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, producer, NULL) == 0);
    consumer();
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
