/* Starts itself in the way that its argument names. Both print what they can see of hotwick. */
#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "heap_site.h"

extern void *mallocx(size_t size, int flags) __attribute__((weak));

SITE static void in_started(void)
{
    keep(malloc(1000));
}

static void print_surroundings(void)
{
    for (char **entry = environ; *entry; entry++)
        puts(*entry);
    for (int fd = 0; fd < 256; fd++) {
        if (fcntl(fd, F_GETFD) >= 0)
            printf("descriptor %d\n", fd);
    }
    printf("jemalloc: %d %d\n", mallocx != NULL, dlsym(RTLD_DEFAULT, "mallocx") != NULL);
    fflush(stdout);
}

static void spawn_elsewhere(const char *way, char *argv[])
{
    posix_spawn_file_actions_t actions;
    CHECK(!posix_spawn_file_actions_init(&actions));
    if (strstr(way, "fchdir"))
        CHECK(!posix_spawn_file_actions_addfchdir_np(&actions, open("elsewhere", O_CLOEXEC)));
    else
        CHECK(!posix_spawn_file_actions_addchdir_np(&actions, "elsewhere"));

    pid_t child;
    CHECK(!posix_spawnp(&child, *argv, &actions, NULL, argv, environ) && wait(NULL) == child);
}

static void start(const char *way, char *program)
{
    char *argv[] = {program, NULL};
    char command[4096];
    snprintf(command, sizeof(command), "'%s'", program);
    pid_t child;

    if (!strcmp(way, "execv"))
        execv(program, argv);
    else if (!strcmp(way, "execlp"))
        execlp(program, program, NULL);
    else if (!strcmp(way, "execle"))
        execle(program, program, NULL, (char *[]){"ONLY=this", NULL});
    else if (!strcmp(way, "fexecve"))
        fexecve(open(program, O_RDONLY | O_CLOEXEC), argv, environ);
    else if (!strcmp(way, "posix_spawn"))
        CHECK(!posix_spawn(&child, program, NULL, NULL, argv, environ) && wait(NULL) == child);
    else if (strstr(way, "chdir"))
        spawn_elsewhere(way, argv);
    else if (!strcmp(way, "system"))
        CHECK(system(command) == 0);
    else if (!strcmp(way, "popen"))
        CHECK(pclose(popen(command, "w")) == 0);
}

int main(int argc, char **argv)
{
    print_surroundings();
    if (argc > 2)
        start(argv[1], argv[2]);
    else
        in_started();
}
