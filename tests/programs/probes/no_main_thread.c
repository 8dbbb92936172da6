/* Its main thread ends, and another one waits for the end of standard input. */
#include <pthread.h>
#include <stdio.h>

static void *await_input(void *unused)
{
    getchar();
    return unused;
}

int main(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, await_input, NULL))
        return 1;
    pthread_exit(NULL);
}
