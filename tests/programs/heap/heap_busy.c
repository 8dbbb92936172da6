/* Allocates, forks, spawns and loads a library, checking each, until the file "stop" exists. */
#include <dlfcn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "heap_site.h"

static void allocate(void)
{
    for (size_t size = 1; size < 200; size++) {
        unsigned char *block = keep(malloc(size));
        memset(block, (int)size, size);
        block = keep(realloc(block, 100 * size));
        CHECK(block[0] == size && block[size - 1] == size);
        free(block);
    }
}

static void work_once(void)
{
    allocate();
    dlclose(keep(dlopen("libm.so.6", RTLD_NOW)));
    CHECK(system("exit 3") == 3 << 8);

    pid_t child = fork();
    if (child == 0) {
        allocate();
        _exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

int main(void)
{
    puts("started");
    fflush(stdout);
    while (access("stop", F_OK) != 0)
        work_once();

    work_once();
    puts("correct");
    return 0;
}
