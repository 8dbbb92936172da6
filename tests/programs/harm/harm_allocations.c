/* harm_allocations atfork|usable-size|float-flags|dlsym NAME: allocates in delicate places. */
#include <fenv.h>
#include <malloc.h>
#include <pthread.h>
#include <string.h>

#include "harm.h"

SITE void work(void)
{
    free(keep(malloc(1000)));
}

SITE void in_child_handler(void)
{
    for (int i = 0; i < 100; i++)
        work();
}

/* Calls `work` 506 times: once in each of six processes, and 100 times in each child's handler. */
static void fork_with_handler(void)
{
    work();
    CHECK(pthread_atfork(NULL, NULL, in_child_handler) == 0);
    for (int i = 0; i < 5; i++) {
        pid_t child = fork();
        if (!child) {
            work();
            _exit(0);
        }
        reap(child);
    }
}

/* glibc's checking allocator gives the size that was asked for, and the usual one gives more. */
SITE void print_usable_size(void)
{
    void *block = keep(malloc(100));
    size_t size = malloc_usable_size(block);
    free(block);
    printf("%zu\n", size);
}

static void print_float_flags(void)
{
    feclearexcept(FE_ALL_EXCEPT);
    for (int i = 0; i < 100; i++)
        free(keep(malloc(100000)));
    printf("flags: %d\n", fetestexcept(FE_ALL_EXCEPT));
}

SITE void through_pointer(void *(*allocate)(size_t))
{
    for (int i = 0; i < 8; i++)
        keep(allocate(1 << 20));
}

int main(int argc, char **argv)
{
    CHECK(argc >= 2);
    if (!strcmp(argv[1], "atfork"))
        fork_with_handler();
    else if (!strcmp(argv[1], "usable-size"))
        print_usable_size();
    else if (!strcmp(argv[1], "float-flags"))
        print_float_flags();
    else
        through_pointer(keep(dlsym(RTLD_DEFAULT, argv[2])));
    return 0;
}
