/* Fills 64 MiB from "mmap" or "malloc", and ends once its size has been looked at. */
#include <fcntl.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <unistd.h>

#include "heap_site.h"

enum {
    BYTES = 64 << 20
};

/* The second look shows that the first one is complete. */
static void await_two_looks(void)
{
    const char *path = "/proc/self/statm";
    int watcher = inotify_init();
    CHECK(open(path, O_RDONLY) >= 0); /* keeps the file's inode, and with it the watch */
    CHECK(inotify_add_watch(watcher, path, IN_OPEN) >= 0);
    for (int i = 0; i < 2; i++) {
        struct inotify_event event;
        CHECK(read(watcher, &event, sizeof(event)) == sizeof(event));
    }
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    void *block = strcmp(argv[1], "mmap") == 0 ? mmap(NULL, BYTES, PROT_READ | PROT_WRITE,
                                                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                                               : malloc(BYTES);
    CHECK(block != MAP_FAILED);
    keep(memset(keep(block), 1, BYTES));
    await_two_looks();
    return 0;
}
