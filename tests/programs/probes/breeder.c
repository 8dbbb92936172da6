/*
 * Makes children, each of which calls work() once.
 *   crowd N  N that are all alive at once
 *   churn    one after another, each with an exec; answers a line of input with their number
 */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void *volatile block;

__attribute__((noinline)) void work(void)
{
    block = malloc(1);
    getppid();
    free(block);
    __asm__ volatile("");
}

static void reap(void)
{
    int status;
    if (waitpid(-1, &status, WUNTRACED) < 0 || status)
        exit(1);
}

static int crowd(long count)
{
    int worked[2], end[2];
    char byte;
    if (pipe(worked) || pipe(end))
        return 1;
    for (long i = 0; i < count; i++) {
        if (!fork()) {
            close(end[1]);
            work();
            _exit(write(worked[1], "", 1) != 1 || read(end[0], &byte, 1));
        }
        if (read(worked[0], &byte, 1) != 1)
            return 1;
    }
    close(end[1]);
    for (long i = 0; i < count; i++)
        reap();
    printf("%ld children\n", count);
    return 0;
}

static int churn(const char *program)
{
    for (long count = 1;; count++) {
        if (!fork()) {
            work();
            execl(program, program, "none", NULL);
            _exit(1);
        }
        reap();
        if (poll(&(struct pollfd){.events = POLLIN}, 1, 1)) {
            if (getchar() == EOF)
                return 0;
            dprintf(STDOUT_FILENO, "%ld\n", count);
        }
    }
}

int main(int argc, char **argv)
{
    if (argc > 2)
        return crowd(strtol(argv[2], NULL, 10));
    return !strcmp(argv[1], "churn") ? churn(argv[0]) : 0;
}
