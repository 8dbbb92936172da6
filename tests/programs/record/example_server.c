/* The "./server" of the docs: computes, allocates, leaks and waits, briefly or without end. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    REQUESTS = 30,
    STEPS = 300000,
    REQUEST_BYTES = 100000,
    PAUSE_US = 1000
};

static void *volatile last_request;

__attribute__((noipa)) static void parse_request(void)
{
    for (volatile int step = 0; step < STEPS; step++)
        continue;
    last_request = malloc(REQUEST_BYTES);
}

static void *serve(void *endless)
{
    pthread_setname_np(pthread_self(), "pool-1");
    FILE *journal = tmpfile();
    for (int request = 0; endless || request < REQUESTS; request++) {
        parse_request();
        if (endless || request % 2)
            free(last_request);
        close(dup(fileno(journal)));
        usleep(PAUSE_US);
    }
    fsync(fileno(journal));
    return NULL;
}

int main(void)
{
    pthread_t worker;
    pthread_create(&worker, NULL, serve, getenv("ENDLESS"));
    return pthread_join(worker, NULL);
}
