#include "base/mapped_file.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.h"

struct mapped_region {
    _Atomic uintptr_t start; /* 0 when the slot is free */
    _Atomic size_t size;
    atomic_bool cut;
};

enum {
    MAX_REGIONS = 32768,
    RECENT_SECONDS = 3600,
    MAX_COPY_BYTES = 8 << 20,
    MAX_COPIED_BYTES = 32 << 20, /* in all */
};

/* Global, because a signal handler has no other way to find them. */
static struct mapped_region regions[MAX_REGIONS];
static uintptr_t page_size;
static atomic_size_t copied_bytes;
static atomic_size_t copied_bytes_limit = MAX_COPIED_BYTES;

static void on_bus_error(int number, siginfo_t *info, void *context)
{
    (void)context;
    uintptr_t address = (uintptr_t)info->si_addr;
    for (size_t i = 0; i < MAX_REGIONS; i++) {
        uintptr_t start = regions[i].start;
        if (!start || address - start >= regions[i].size)
            continue;

        regions[i].cut = true;
        char *page = (char *)info->si_addr - address % page_size;
        if (mmap(page, start + regions[i].size - (uintptr_t)page, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0) != MAP_FAILED)
            return;
    }
    signal(number, SIG_DFL);
    raise(number);
}

static void catch_bus_errors(void)
{
    page_size = sysconf(_SC_PAGESIZE);
    struct sigaction action = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO};
    sigaction(SIGBUS, &action, NULL);
}

/* A fault's signal kills if it is blocked, as hotwick may have inherited it. */
static void unblock_bus_errors(void)
{
    sigset_t bus_error;
    sigemptyset(&bus_error);
    sigaddset(&bus_error, SIGBUS);
    pthread_sigmask(SIG_UNBLOCK, &bus_error, NULL);
}

static struct mapped_region *claim_region(const void *start, size_t size)
{
    for (size_t i = 0; i < MAX_REGIONS; i++) {
        uintptr_t vacant = 0;
        if (!regions[i].start &&
            atomic_compare_exchange_strong(&regions[i].start, &vacant, (uintptr_t)start)) {
            regions[i].cut = false;
            regions[i].size = size;
            return &regions[i];
        }
    }
    return NULL;
}

static void *try_copy(int fd, const struct stat *status)
{
    size_t size = status->st_size;
    if (time(NULL) - status->st_mtime > RECENT_SECONDS || size > MAX_COPY_BYTES ||
        copied_bytes + size > copied_bytes_limit)
        return MAP_FAILED;

    void *data =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (data != MAP_FAILED && pread(fd, data, size, 0) != (ssize_t)size) {
        munmap(data, size);
        return MAP_FAILED;
    }
    return data;
}

struct error *mapped_file_init(struct mapped_file *file, int fd)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, catch_bus_errors);
    unblock_bus_errors();

    *file = (struct mapped_file){0};
    struct stat status;
    if (fstat(fd, &status))
        return error_errno(errno, "cannot find its size");
    if (!status.st_size)
        return error_new("the file is empty");
    if ((uint64_t)status.st_size > MAPPED_FILE_MAX_BYTES)
        return error_new("larger than the limit of %d GiB", (int)(MAPPED_FILE_MAX_BYTES >> 30));

    size_t size = status.st_size;
    void *data = try_copy(fd, &status);
    bool is_copy = data != MAP_FAILED;
    if (!is_copy)
        data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (data == MAP_FAILED)
        return error_errno(errno, "cannot map it");

    int own_fd = is_copy ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);
    struct error *error = NULL;
    if (!is_copy && own_fd < 0)
        error = error_errno(errno, "cannot keep it open");
    else if (!(file->region = claim_region(data, size)))
        error = error_new("more than %d files are mapped", MAX_REGIONS);
    if (error) {
        file_close(&own_fd);
        munmap(data, size);
        return error;
    }

    *file = (struct mapped_file){{data, size}, file->region, own_fd, status.st_mtim};
    copied_bytes += is_copy ? size : 0;
    return NULL;
}

void mapped_file_deinit(struct mapped_file *file)
{
    if (!file->region)
        return;
    copied_bytes -= file->fd < 0 ? file->bytes.size : 0;
    file_close(&file->fd);
    file->region->size = 0;
    file->region->start = 0;
    munmap((void *)file->bytes.data, file->bytes.size);
    *file = (struct mapped_file){0};
}

bool mapped_file_has_changed(const struct mapped_file *file)
{
    if (!file->region || file->fd < 0)
        return false;

    struct stat status;
    return file->region->cut || fstat(file->fd, &status) ||
           (size_t)status.st_size != file->bytes.size ||
           memcmp(&status.st_mtim, &file->modified, sizeof(file->modified)) != 0;
}

void mapped_file_drop_pages(const struct mapped_file *file)
{
    if (!file->region || file->fd < 0)
        return;

    /* mlockall() takes in the files that are mapped at that time. */
    void *data = (void *)file->bytes.data;
    if (madvise(data, file->bytes.size, MADV_DONTNEED) && !munlock(data, file->bytes.size))
        madvise(data, file->bytes.size, MADV_DONTNEED);
}

void mapped_file_limit_copies(size_t bytes)
{
    copied_bytes_limit = bytes;
}
