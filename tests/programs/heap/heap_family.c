/* heap_family HOW [PROGRAM]: starts a child, or becomes PROGRAM. Both sides leak. */
#include <pthread.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "heap_site.h"

SITE void *before_child(void)
{
    return keep(malloc(1111));
}

SITE void after_child(void)
{
    keep(malloc(2222));
}

SITE void in_child(void)
{
    keep(malloc(333));
}

SITE void in_grandchild(void)
{
    keep(malloc(44));
}

static void await(pid_t child)
{
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void fork_twice(void *inherited)
{
    pid_t child = fork();
    if (child == 0) {
        in_child();
        free(inherited);
        pid_t grandchild = fork();
        if (grandchild == 0)
            in_grandchild();
        else
            await(grandchild);
        _exit(0);
    }
    await(child);
}

static void *become(void *argument)
{
    char **command = argument;
    execv(command[0], command);
    _exit(127);
}

static void start(const char *how, char **command)
{
    pid_t child;
    if (strcmp(how, "system") == 0) {
        CHECK(system(command[0]) == 0);
        return;
    }

    if (strcmp(how, "thread-exec") == 0) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, become, command) == 0);
        pthread_join(thread, NULL);
    }

    if (strcmp(how, "posix_spawn") == 0)
        CHECK(posix_spawn(&child, command[0], NULL, NULL, command, environ) == 0);
    else if (strcmp(how, "vfork") == 0)
        child = vfork();
    else
        child = strcmp(how, "exec") == 0 ? 0 : fork();

    if (child == 0)
        become(command);
    await(child);
}

int main(int argc, char **argv)
{
    void *block = before_child();
    if (argc > 2)
        start(argv[1], argv + 2);
    else
        fork_twice(block);
    after_child();
    return 0;
}
