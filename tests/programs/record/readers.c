/* Sleeps in one system call on three kinds of file in turn, each from a function of its own. */
#include <pthread.h>
#include <stdint.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    ROUNDS = 600,
    PAUSE_US = 100
};

static int pipe_ends[2];
static int socket_ends[2];
static int counter;

#define READER(name, fd)                                      \
    __attribute__((noinline)) static int name(void)           \
    {                                                         \
        uint64_t word;                                        \
        return read(fd, &word, sizeof(word)) != sizeof(word); \
    }

READER(from_pipe, pipe_ends[0])
READER(from_socket, socket_ends[0])
READER(from_counter, counter)

static void *feed(void *unused)
{
    const int fds[] = {pipe_ends[1], socket_ends[1], counter};
    const uint64_t word = 1;
    for (int i = 0; i < 3 * ROUNDS; i++) {
        usleep(PAUSE_US);
        if (write(fds[i % 3], &word, sizeof(word)) != sizeof(word))
            _exit(1);
    }
    return unused;
}

int main(void)
{
    pthread_t feeder;
    counter = eventfd(0, EFD_SEMAPHORE);
    if (pipe(pipe_ends) || socketpair(AF_UNIX, SOCK_STREAM, 0, socket_ends) ||
        pthread_create(&feeder, NULL, feed, NULL))
        return 1;
    for (int round = 0; round < ROUNDS; round++) {
        if (from_pipe() || from_socket() || from_counter())
            return 1;
    }
    return pthread_join(feeder, NULL);
}
