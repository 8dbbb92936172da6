#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/descriptors.h"

enum {
    READ_SIZE = 64 * 1024,
    OPEN_RETRIES = 8,
    READER_PATIENCE_MS = 3000,
};

struct error *file_error(int code)
{
    char text[128];
    struct error *error = error_new("%s", strerror_r(code, text, sizeof(text)));
    error->code = code;
    return code == EMFILE ? error_advise(error, "raise the limit on open files (ulimit -n)")
                          : error;
}

void file_close(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static int open_path(int root_fd, const char *path)
{
    if (root_fd < 0)
        return open(path, O_PATH | O_CLOEXEC);

    /* The kernel gives EAGAIN when a rename or mount raced with a ".." in the path. */
    struct open_how how = {.flags = O_PATH | O_CLOEXEC,
                           .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    int fd = -1;
    for (int tries = 0; tries < OPEN_RETRIES; tries++) {
        fd = (int)syscall(SYS_openat2, root_fd, path, &how, sizeof(how));
        if (fd >= 0 || errno != EAGAIN)
            break;
    }
    return fd;
}

struct error *file_open_regular(int root_fd, const char *path, int *fd)
{
    AUTO_CLOSE int handle = open_path(root_fd, path);
    struct stat status;
    if (handle < 0 || fstat(handle, &status))
        return file_error(errno);
    if (!S_ISREG(status.st_mode))
        return error_new("not a regular file");

    *fd = open(descriptor_path(handle).text, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return *fd < 0 ? file_error(errno) : NULL;
}

struct error *file_read_fd(int fd, size_t limit, struct buffer *contents)
{
    struct stat status;
    bool too_large = !fstat(fd, &status) && (uint64_t)status.st_size > limit;

    for (size_t total = 0; !too_large; too_large = total > limit) {
        ssize_t got = read(fd, buffer_reserve(contents, READ_SIZE), READ_SIZE);
        if (got < 0 && errno == EINTR)
            continue;
        if (got <= 0)
            return got ? file_error(errno) : NULL;
        contents->size += got;
        total += got;
    }
    return error_new("larger than the limit of %zu bytes", limit);
}

struct error *file_read(const char *path, size_t limit, struct buffer *contents)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? file_error(errno) : file_read_fd(fd, limit, contents);
}

long file_read_number(const char *path, long fallback)
{
    AUTO_BUFFER struct buffer contents = {0};
    AUTO_ERROR struct error *error = file_read(path, READ_SIZE, &contents);
    char *text = buffer_string(&contents);
    char *end;
    long value = strtol(text, &end, 10);
    return error || end == text ? fallback : value;
}

bool file_has_reader(int fd)
{
    struct stat status;
    return !fstat(fd, &status) && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

bool file_has_room(int fd)
{
    return poll(&(struct pollfd){fd, POLLOUT, 0}, 1, 0) > 0;
}

static bool is_asked_to_stop(void)
{
    sigset_t pending;
    return !sigpending(&pending) &&
           (sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM));
}

static bool await_room(int fd)
{
    while (!poll(&(struct pollfd){fd, POLLOUT, 0}, 1, READER_PATIENCE_MS)) {
        if (is_asked_to_stop())
            return false;
    }
    return true;
}

struct error *file_write_all(int fd, const void *bytes, size_t size)
{
    bool waits = file_has_reader(fd);
    for (size_t done = 0; done < size;) {
        if (waits && !await_room(fd))
            return error_new("its reader has stopped reading, and the last %zu bytes are lost",
                             size - done);
        ssize_t written =
            write(fd, (const char *)bytes + done, MIN(size - done, waits ? PIPE_BUF : size));
        if (written < 0 && errno != EINTR && errno != EAGAIN)
            return file_error(errno);
        /* Another program may have made a terminal non-blocking. */
        waits |= written < 0 && errno == EAGAIN;
        done += MAX(written, 0);
    }
    return NULL;
}

const char *file_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
