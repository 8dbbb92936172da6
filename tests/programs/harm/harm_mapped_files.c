/*
 * Maps libc and its own executable as data, as linkers and git do, and compares what it sees with
 * what read() gives. The kernel puts a probe's breakpoints into private, read-only mappings too.
 * It prints a line for each round, until its input ends. With the argument "keep", it also keeps
 * one mapping of each file from its start to its end.
 */
#include <fcntl.h>
#include <gnu/libc-version.h>
#include <string.h>
#include <sys/mman.h>

#include "harm.h"

struct file {
    const char *path;
    int fd;
    size_t size;
    char *content;
    char *kept;
};

static char *map(const struct file *file, int protection)
{
    char *mapping = mmap(NULL, file->size, protection, MAP_PRIVATE, file->fd, 0);
    CHECK(mapping != MAP_FAILED);
    return mapping;
}

static struct file load(const char *path, bool keeps_mapping)
{
    struct file file = {.path = path, .fd = open(path, O_RDONLY)};
    CHECK(file.fd >= 0);
    file.size = lseek(file.fd, 0, SEEK_END);
    file.content = keep(malloc(file.size));
    CHECK(pread(file.fd, file.content, file.size, 0) == (ssize_t)file.size);
    if (keeps_mapping)
        file.kept = map(&file, PROT_READ);
    return file;
}

SITE void compare(const struct file *file, const char *mapping, const char *kind)
{
    free(keep(malloc(1 << 20)));
    if (memcmp(mapping, file->content, file->size)) {
        fprintf(stderr, "a %s mapping of %s differs from the file\n", kind, file->path);
        exit(1);
    }
}

static void check(const struct file *file)
{
    char *fresh = map(file, PROT_READ);
    compare(file, fresh, "new");

    char *protected = map(file, PROT_READ | PROT_WRITE);
    CHECK(mprotect(protected, file->size, PROT_READ) == 0);
    compare(file, protected, "once writable");

    /* The kernel writes the breakpoints again when a mapping is split, or grows. */
    size_t page = sysconf(_SC_PAGESIZE);
    CHECK(madvise(fresh, page, MADV_RANDOM) == 0);
    compare(file, fresh, "split");
    char *grown = mmap(NULL, page, PROT_READ, MAP_PRIVATE, file->fd, 0);
    grown = mremap(grown, page, file->size, MREMAP_MAYMOVE);
    CHECK(grown != MAP_FAILED);
    compare(file, grown, "grown");
    CHECK(munmap(grown, file->size) == 0);

    if (file->kept)
        compare(file, file->kept, "kept");
    CHECK(munmap(fresh, file->size) == 0 && munmap(protected, file->size) == 0);
}

int main(int argc, char **argv)
{
    bool keeps_mappings = argc > 1 && !strcmp(argv[1], "keep");
    Dl_info found;
    CHECK(dladdr(gnu_get_libc_version(), &found));
    struct file libc = load(found.dli_fname, keeps_mappings);
    struct file self = load("/proc/self/exe", keeps_mappings);

    do {
        check(&libc);
        check(&self);
        say("same");
    } while (!input_ends_within(1));
    return 0;
}
