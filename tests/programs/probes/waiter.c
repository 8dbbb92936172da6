/*
 * Sleeps in epoll_wait() for orders on its input, and answers each with a line. It fails if that
 * call is interrupted.
 *   e  tries to execute a program that does not exist
 *   f  forks
 */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *obey(char order)
{
    if (order == 'e') {
        execl("/no such program", "", NULL);
        return strerror(errno);
    }
    if (!fork())
        _exit(0);
    wait(NULL);
    return "forked";
}

int main(void)
{
    struct epoll_event event = {.events = EPOLLIN};
    int epoll_fd = epoll_create1(0);
    epoll_ctl(epoll_fd, EPOLL_CTL_ADD, STDIN_FILENO, &event);
    for (const char *answer = "ready";;) {
        char order;
        dprintf(STDOUT_FILENO, "%s\n", answer);
        if (epoll_wait(epoll_fd, &event, 1, -1) < 0) {
            perror("epoll_wait");
            return 1;
        }
        if (read(STDIN_FILENO, &order, 1) != 1)
            return 0;
        answer = obey(order);
    }
}
