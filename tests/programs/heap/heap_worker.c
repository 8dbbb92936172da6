/* Allocates when told to: "l" has each thread leak, "f" floods. It echoes what it has done. */
#include <pthread.h>
#include <unistd.h>

#include "heap_site.h"

enum {
    THREADS = 3,
    LEAKS = 10,
    FLOOD_CALLS = 40000,
    FLOOD_DEPTH = 200
};

static pthread_barrier_t barrier;

SITE void leak(void)
{
    for (int i = 0; i < LEAKS; i++) {
        keep(malloc(1001));
        free(keep(malloc(50)));
    }
}

SITE void *work(void *older_block)
{
    for (;;) {
        pthread_barrier_wait(&barrier);
        leak();
        free(older_block);
        older_block = NULL;
        pthread_barrier_wait(&barrier);
    }
    return NULL;
}

/* Deep stacks fill a buffer with fewer calls. */
SITE void flood(int depth)
{
    if (depth) {
        flood(depth - 1);
        return;
    }
    for (int i = 0; i < FLOOD_CALLS; i++)
        free(keep(malloc(10)));
}

int main(void)
{
    pthread_t thread;
    pthread_barrier_init(&barrier, NULL, THREADS + 1);
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&thread, NULL, work, keep(malloc(7777))) == 0);

    for (char order; read(STDIN_FILENO, &order, 1) == 1;) {
        if (order == 'l') {
            pthread_barrier_wait(&barrier);
            pthread_barrier_wait(&barrier);
        } else if (order == 'f') {
            flood(FLOOD_DEPTH);
        }
        CHECK(write(STDOUT_FILENO, &order, 1) == 1);
    }
    return 0;
}
