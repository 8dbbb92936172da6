#include "base/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/vector.h"

static rlim_t current_limit(void)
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
                       (uintmax_t)current_limit());
}

bool descriptors_near_limit(int fd, size_t count)
{
    return fd >= 0 && (rlim_t)fd + count >= current_limit();
}
