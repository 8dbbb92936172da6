/* Two threads write one variable with nothing to order them, for ThreadSanitizer to find. */
#include <pthread.h>
#include <stdatomic.h>

static volatile int shared;
static atomic_bool is_written;

static void *write_first(void *unused)
{
    shared = 1;
    atomic_store_explicit(&is_written, 1, memory_order_relaxed);
    return unused;
}

int main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, write_first, NULL);
    while (!atomic_load_explicit(&is_written, memory_order_relaxed))
        continue;
    shared = 2;
    return pthread_join(thread, NULL);
}
