#include "base/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/vector.h"

uint64_t descriptors_limit(void)
{
    struct rlimit limit = {.rlim_cur = RLIM_INFINITY};
    getrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur;
}

struct error *descriptors_require(size_t count)
{
    AUTO_VECTOR VECTOR(int) fds = {0};
    int code = 0;
    while (!code && fds.count < count) {
        int fd =
            fds.count ? fcntl(fds.items[0], F_DUPFD_CLOEXEC, 0) : open("/", O_PATH | O_CLOEXEC);
        if (fd < 0)
            code = errno;
        else
            vector_push(&fds, fd);
    }
    vector_for_each (fd, &fds)
        close(*fd);

    if (code != EMFILE)
        return NULL;
    return error_errno(code, "the limit of %ju descriptors leaves too few",
                       (uintmax_t)descriptors_limit());
}

bool descriptors_near_limit(int fd, size_t count)
{
    return fd >= 0 && (uint64_t)fd + count >= descriptors_limit();
}

struct descriptor_path descriptor_path(int fd)
{
    struct descriptor_path path;
    snprintf(path.text, sizeof(path.text), "/proc/self/fd/%d", fd);
    return path;
}
