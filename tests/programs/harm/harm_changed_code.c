/* harm_changed_code move|overwrite LIBRARY VERSION...: changes the code that a probe sits in. */
#include <string.h>
#include <sys/mman.h>

#include "harm.h"

enum {
    MAX_PAGE_BYTES = 1 << 16
};

/* The linker puts this section after the other code, so that `main` is in another page. */
__attribute__((noipa, aligned(MAX_PAGE_BYTES), section("movable"))) int moved(int number)
{
    return number + 1;
}

/* The new page is executable from the start, so no mprotect tells when the copy is complete. */
static void move_to_writable_page(void)
{
    static char copy[MAX_PAGE_BYTES];
    char *code = keep(moved);
    size_t page = getpagesize();
    memcpy(copy, code, page);
    CHECK(mmap(code, page, PROT_READ | PROT_WRITE | PROT_EXEC,
               MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == code);
    memcpy(code, copy, page);
    __builtin___clear_cache(code, code + page);
    printf("%d\n", moved(1));
}

/* cp keeps the inode, to which the kernel has tied the probe and its copy of the instruction. */
static void overwrite_and_call(const char *path, const char *version)
{
    char *command;
    CHECK(asprintf(&command, "cp %s %s", version, path) > 0 && system(command) == 0);
    void *library = keep(dlopen(path, RTLD_NOW));
    int (*compute)(int) = keep(dlsym(library, "compute"));
    printf("%d\n", compute(1));
    CHECK(fflush(stdout) == 0 && dlclose(library) == 0);
}

int main(int argc, char **argv)
{
    CHECK(argc >= 2);
    if (!strcmp(argv[1], "move"))
        move_to_writable_page();
    for (int i = 3; i < argc; i++)
        overwrite_and_call(argv[2], argv[i]);
    return 0;
}
