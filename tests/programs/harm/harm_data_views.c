/* harm_data_views VIEW|threads COUNT: maps libc as data, and counts the views that read wrong. */
#include <fcntl.h>
#include <gnu/libc-version.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

#include "harm.h"
#include "spin.h"

enum {
    CHUNK_BYTES = 1 << 16,
    MAX_THREADS = 16,
    THREAD_ROUNDS = 2000,
    THREAD_SECONDS = 3,
    STALL_US = 40000, /* of CPU time, in one mmap */
};

static int libc_fd;
static char *content;
static size_t page, size; /* of libc's whole pages */
static atomic_int wrong_views, stalls;

static char *map(void *address, size_t length, int protection, int fd, off_t offset)
{
    int flags = MAP_PRIVATE | (address ? MAP_FIXED : 0) | (fd < 0 ? MAP_ANONYMOUS : 0);
    char *mapping = mmap(address, length, protection, flags, fd, offset);
    CHECK(mapping != MAP_FAILED);
    return mapping;
}

static char *plain(void)
{
    return map(NULL, size, PROT_READ, libc_fd, 0);
}

static char *with_tail_replaced(void)
{
    char *view = plain();
    map(view + size - page, page, PROT_READ, -1, 0);
    return view;
}

static char *partly_locked(void)
{
    char *view = plain();
    /* Without flags, glibc's mlock2 calls mlock. */
    CHECK(syscall(SYS_mlock2, view, page, 0) == 0);
    return view;
}

static char *briefly_writable(void)
{
    char *view = plain();
    CHECK(mprotect(view + page, size - page, PROT_READ | PROT_WRITE) == 0);
    CHECK(mprotect(view + page, size - page, PROT_READ) == 0);
    return view;
}

static char *protected_in_steps(void)
{
    char *view = map(NULL, size, PROT_READ | PROT_WRITE, libc_fd, 0);
    CHECK(mprotect(view, page, PROT_READ) == 0);
    CHECK(mprotect(view + page, size - page, PROT_READ) == 0);
    return view;
}

static char *in_chunks(void)
{
    char *view = map(NULL, size, PROT_NONE, -1, 0);
    for (size_t offset = 0; offset < size; offset += CHUNK_BYTES) {
        size_t length = size - offset < CHUNK_BYTES ? size - offset : CHUNK_BYTES;
        map(view + offset, length, PROT_READ, libc_fd, offset);
    }
    return view;
}

static const struct {
    const char *name;
    char *(*make)(void);
} views[] = {
    {"plain", plain},
    {"tail-replaced", with_tail_replaced},
    {"partly-locked", partly_locked},
    {"briefly-writable", briefly_writable},
    {"protected-in-steps", protected_in_steps},
    {"in-chunks", in_chunks},
};

/* Leaves out the last page, which one of the views replaces. */
static void compare_and_unmap(char *view)
{
    wrong_views += memcmp(view, content, size - page) != 0;
    CHECK(munmap(view, size) == 0);
}

/* Moves the calling thread to the next of the CPUs that it may use. */
static void take_next_cpu(void)
{
    static atomic_int turn;
    cpu_set_t usable, own;
    CHECK(sched_getaffinity(0, sizeof(usable), &usable) == 0);
    CPU_ZERO(&own);
    int wanted = turn++ % CPU_COUNT(&usable);
    for (int cpu = 0, seen = 0; cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET(cpu, &usable) && seen++ == wanted)
            CPU_SET(cpu, &own);
    }
    CHECK(sched_setaffinity(0, sizeof(own), &own) == 0);
}

static void *compare_often(void *unused)
{
    take_next_cpu();
    time_t end = time(NULL) + THREAD_SECONDS;
    for (int i = 0; i < THREAD_ROUNDS && time(NULL) < end; i++) {
        int64_t start_us = thread_cpu_us();
        char *view = plain();
        stalls += thread_cpu_us() - start_us > STALL_US;
        compare_and_unmap(view);
    }
    return unused;
}

static void compare_in_threads(int count)
{
    pthread_t threads[MAX_THREADS];
    CHECK(count <= MAX_THREADS);
    for (int i = 0; i < count; i++)
        CHECK(pthread_create(&threads[i], NULL, compare_often, NULL) == 0);
    for (int i = 0; i < count; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
}

SITE void read_libc(void)
{
    Dl_info found;
    CHECK(dladdr(gnu_get_libc_version(), &found));
    libc_fd = open(found.dli_fname, O_RDONLY);
    CHECK(libc_fd >= 0);
    page = getpagesize();
    size = lseek(libc_fd, 0, SEEK_END) / page * page;
    content = keep(malloc(size));
    CHECK(pread(libc_fd, content, size, 0) == (ssize_t)size);
}

int main(int argc, char **argv)
{
    CHECK(argc >= 2);
    read_libc();
    if (!strcmp(argv[1], "threads")) {
        compare_in_threads(atoi(argv[2]));
    } else {
        size_t i = 0;
        while (strcmp(argv[1], views[i].name))
            CHECK(++i < sizeof(views) / sizeof(*views));
        compare_and_unmap(views[i].make());
    }
    printf("wrong views: %d\nstalls: %d\n", wrong_views, stalls);
    return 0;
}
