/* Each site allocates BLOCKS blocks of SIZE bytes, and frees every other one. */
#include <malloc.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "heap_site.h"

enum {
    BLOCKS = 8000,
    SIZE = 1024,
    ALIGNMENT = 64,
    /* Most blocks are sampled, which would outrun the reader on a busy machine. */
    BLOCKS_PER_PAUSE = 100,
    PAUSE_US = 1000,
};

static void free_odd(int index, void *block)
{
    keep(block);
    if (index % 2)
        free(block);
    if (index % BLOCKS_PER_PAUSE == 0)
        usleep(PAUSE_US);
}

#define DEFINE_SITE(name, allocation)    \
    SITE static void *name(void *unused) \
    {                                    \
        for (int i = 0; i < BLOCKS; i++) \
            free_odd(i, allocation);     \
        return unused;                   \
    }

static void *aligned(void)
{
    void *block;
    CHECK(!posix_memalign(&block, ALIGNMENT, SIZE));
    return block;
}

static void *survivor(void)
{
    void *block = keep(malloc(SIZE));
    CHECK(!realloc(block, TOO_MUCH));
    return block;
}

DEFINE_SITE(by_malloc, malloc(SIZE))
DEFINE_SITE(by_calloc, calloc(2, SIZE / 2))
DEFINE_SITE(by_realloc, realloc(keep(malloc(1)), SIZE))
DEFINE_SITE(by_reallocarray, reallocarray(NULL, 2, SIZE / 2))
DEFINE_SITE(by_posix_memalign, aligned())
DEFINE_SITE(by_aligned_alloc, aligned_alloc(ALIGNMENT, SIZE))
DEFINE_SITE(by_memalign, memalign(ALIGNMENT, SIZE))
DEFINE_SITE(by_failed_realloc, survivor())
DEFINE_SITE(in_thread, malloc(SIZE))
DEFINE_SITE(in_child, malloc(SIZE))

int main(void)
{
    pid_t child = fork();
    if (child == 0) {
#ifdef CHILD_DELAY_US
        usleep(CHILD_DELAY_US);
#endif
        _exit(in_child(NULL) != NULL);
    }

    pthread_t thread;
    CHECK(!pthread_create(&thread, NULL, in_thread, NULL));
    by_malloc(NULL);
    by_calloc(NULL);
    by_realloc(NULL);
    by_reallocarray(NULL);
    by_posix_memalign(NULL);
    by_aligned_alloc(NULL);
    by_memalign(NULL);
    by_failed_realloc(NULL);
    pthread_join(thread, NULL);
    CHECK(waitpid(child, NULL, 0) == child);
}
