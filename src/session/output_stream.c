#include "session/output_stream.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/descriptors.h"
#include "base/file.h"
#include "base/text.h"
#include "base/trusted_path.h"
#include "capture/target/account.h"

enum {
    READER_PATIENCE_SECONDS = 5,
    READER_POLL_US = 10000,
};

int output_stream_descriptor(const char *path)
{
    static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/"};
    if (!strcmp(path, "-") || !strcmp(path, "/dev/stdout"))
        return STDOUT_FILENO;
    if (!strcmp(path, "/dev/stderr"))
        return STDERR_FILENO;

    for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
        if (!text_has_prefix(path, folders[i]))
            continue;
        const char *digits = path + strlen(folders[i]);
        char *end;
        unsigned long fd = strtoul(digits, &end, 10);
        return isdigit((uint8_t)*digits) && !*end && fd <= INT_MAX ? (int)fd : -1;
    }
    return -1;
}

/* Whoever planted a FIFO could read the recording, or hold root up. */
static struct error *check_origin(const struct stat *status)
{
    uid_t caller;
    gid_t group;
    bool is_callers = account_sudo_ids(&caller, &group) && status->st_uid == caller;
    if (geteuid())
        return NULL;
    if (S_ISFIFO(status->st_mode) && status->st_uid && !is_callers)
        return error_new("it is a FIFO of user %u, to which root does not write", status->st_uid);
    if (status->st_nlink > 1)
        return error_new("it is a hard link to a device or a FIFO, to which root does not write");
    return NULL;
}

/* A plain open would wait for a FIFO's reader without end, while the stop signals are blocked. */
static struct error *open_with_reader(int folder_fd, const char *name, int flags, bool is_fifo,
                                      int *fd)
{
    uint64_t deadline_ns = clock_now_ns() + READER_PATIENCE_SECONDS * NS_PER_SECOND;
    while ((*fd = openat(folder_fd, name, flags | O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)) <
           0) {
        if (errno != ENXIO || !is_fifo)
            return file_error(errno);
        if (clock_now_ns() > deadline_ns)
            return error_new(
                "it is a FIFO that no program has opened for %d s; start its reader first",
                READER_PATIENCE_SECONDS);
        usleep(READER_POLL_US);
    }
    return fcntl(*fd, F_SETFL, 0) ? file_error(errno) : NULL;
}

struct error *output_stream_open(const char *path, int folder_fd, const char *name, int *fd)
{
    struct stat status;
    AUTO_CLOSE int handle = openat(folder_fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (handle < 0 || fstat(handle, &status))
        return NULL;
    bool is_link = S_ISLNK(status.st_mode);
    if (is_link && (!status.st_uid || status.st_uid == geteuid())) {
        file_close(&handle);
        AUTO_ERROR struct error *error = trusted_path_open(path, &handle);
        if (error || fstat(handle, &status))
            return NULL;
    }
    if (!S_ISCHR(status.st_mode) && !S_ISFIFO(status.st_mode))
        return NULL;
    TRY(check_origin(&status));

    struct descriptor_path by_handle = descriptor_path(handle);
    AUTO_CLOSE int opened = -1;
    struct stat now;
    TRY(open_with_reader(folder_fd, is_link ? by_handle.text : name, is_link ? 0 : O_NOFOLLOW,
                         S_ISFIFO(status.st_mode), &opened));
    if (fstat(opened, &now) || now.st_dev != status.st_dev || now.st_ino != status.st_ino)
        return error_new("it changed while it was opened");
    *fd = file_take(&opened);
    return NULL;
}
