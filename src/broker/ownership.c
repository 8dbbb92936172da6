#include "broker/ownership.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/file.h"
#include "broker/privileges.h"

enum {
    MAX_STATUS_BYTES = 1 << 20, /* it lists the groups */
    CHECKED_IDS = 3,            /* real, effective and saved */
};

static struct error *with_code(int code, struct error *error)
{
    error->code = code;
    return error;
}

static struct error *gone(void)
{
    return with_code(ESRCH, error_new("there is no such process"));
}

struct error *ownership_pin(pid_t tid, int *task_fd)
{
    AUTO_FREE char *path = xformat("/proc/%d", tid);
    *task_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (*task_fd >= 0)
        return NULL;
    return errno == ENOENT || errno == ESRCH ? gone() : error_errno(errno, "cannot open %s", path);
}

/* The kernel escapes a newline in the task's name, so no name can pass for a label. */
static bool has_only_id(const char *status, const char *label, unsigned long id)
{
    char *at = strstr(status, label);
    if (!at)
        return false;
    at += strlen(label);
    for (int i = 0; i < CHECKED_IDS; i++) {
        if (strtoul(at, &at, 10) != id)
            return false;
    }
    return true;
}

/* Reading this link takes ptrace's read access, which covers dumpability and capabilities. */
static struct error *ask_kernel(int task_fd)
{
    char target[1];
    TRY(privileges_switch(false));
    int code = readlinkat(task_fd, "ns/pid", target, sizeof(target)) < 0 ? errno : 0;
    TRY(privileges_switch(true));

    if (code == ENOENT || code == ESRCH)
        return gone();
    return code ? with_code(EACCES, error_new("it is not dumpable, or has capabilities")) : NULL;
}

struct error *ownership_check(int task_fd, const struct ucred *client)
{
    AUTO_CLOSE int fd = openat(task_fd, "status", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return errno == EMFILE ? error_errno(errno, "cannot read its status") : gone();
    AUTO_BUFFER struct buffer text = {0};
    AUTO_ERROR struct error *unread = file_read_fd(fd, MAX_STATUS_BYTES, &text);
    if (unread)
        return gone();

    const char *status = buffer_string(&text);
    if (!has_only_id(status, "\nUid:", client->uid))
        return with_code(EACCES, error_new("it belongs to another user"));
    if (!has_only_id(status, "\nGid:", client->gid))
        return with_code(EACCES, error_new("it runs with another group"));
    /* Only a task that still has its memory can be dumpable or not. */
    return strstr(status, "\nVmSize:") ? ask_kernel(task_fd) : gone();
}
