#include "capture/kernel/tracefs.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/mount.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "base/file.h"

enum {
    MAX_LIST_BYTES = 16 << 20,
    MAX_ID_BYTES = 32,
};

static int open_mounted(void)
{
    AUTO_CLOSE int fd = open("/sys/kernel/tracing", O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct statfs system;
    bool is_tracefs = fd >= 0 && fstatfs(fd, &system) == 0 && system.f_type == TRACEFS_MAGIC;
    return is_tracefs ? file_take(&fd) : -1;
}

/* A descriptor, or minus the errno. */
static int mount_detached(void)
{
    AUTO_CLOSE int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
    if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
        return -errno;
    int fd = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
    return fd < 0 ? -errno : fd;
}

static struct error *explain(struct error *error)
{
    if (!error || (error->code != EACCES && error->code != EPERM))
        return error;
    return error_advise(error, "%s",
                        geteuid() ? "run with sudo, or use --broker"
                                  : "in a container, mount the host's /sys/kernel/tracing");
}

struct error *tracefs_open(int *fd)
{
    int opened = open_mounted();
    if (opened < 0)
        opened = mount_detached();
    if (opened == -ENODEV)
        return error_new("this kernel has no tracepoints (CONFIG_EVENT_TRACING)");
    if (opened < 0)
        return explain(error_errno(-opened, "cannot open tracefs, which lists the tracepoints"));
    *fd = opened;
    return NULL;
}

static struct error *read_file(int root_fd, const char *path, size_t limit, struct buffer *contents)
{
    AUTO_CLOSE int fd = openat(root_fd, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return explain(error_errno(errno, "cannot read %s in tracefs", path));
    return error_wrap(file_read_fd(fd, limit, contents), "cannot read %s in tracefs", path);
}

struct error *tracefs_list(int fd, struct intern *names)
{
    AUTO_BUFFER struct buffer text = {0};
    TRY(read_file(fd, "available_events", MAX_LIST_BYTES, &text));

    char *rest = buffer_string(&text);
    for (const char *line; (line = strsep(&rest, "\n"));) {
        if (strchr(line, ':'))
            intern_add_string(names, line);
    }
    return NULL;
}

struct error *tracefs_tracepoint_id(int fd, const char *name, uint64_t *id)
{
    const char *colon = strchr(name, ':');
    if (!colon || strchr(name, '/') || strstr(name, ".."))
        return error_new("'%s' is no tracepoint's name", name);

    AUTO_FREE char *path = xformat("events/%.*s/%s/id", (int)(colon - name), name, colon + 1);
    AUTO_BUFFER struct buffer text = {0};
    TRY(read_file(fd, path, MAX_ID_BYTES, &text));
    *id = strtoull(buffer_string(&text), NULL, 10);
    return *id ? NULL : error_new("%s in tracefs holds no number", path);
}
