#include "process/time_namespace.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "process/procfs.h"

#define INITIAL_NAMESPACE 0xeffffffaU /* its inode is the same on every machine */
#define OFFSET_LABEL "monotonic"

enum {
    MAX_ANCESTORS = 64
};

/* 0 if it cannot be seen. */
static ino_t namespace_of(pid_t tid, const char *link)
{
    AUTO_FREE char *path = xformat("/proc/%d/ns/%s", tid, link);
    struct stat status;
    return stat(path, &status) ? 0 : status.st_ino;
}

static int64_t offset_for_children_ns(pid_t tid)
{
    AUTO_BUFFER struct buffer contents = {0};
    char *field = strstr(procfs_text(tid, "timens_offsets", &contents), OFFSET_LABEL);
    if (!field)
        return 0;
    uint64_t seconds = strtoll(field + strlen(OFFSET_LABEL), &field, 10);
    return (int64_t)(seconds * NS_PER_SECOND + strtoull(field, NULL, 10));
}

/*
 * /proc gives only the offsets that a process's children will get. After unshare() those are not
 * its own, so the ancestor that gave it its namespace is asked.
 */
int64_t time_namespace_offset_ns(pid_t tid)
{
    ino_t own = namespace_of(tid, "time");
    if (own == INITIAL_NAMESPACE)
        return 0;

    for (int i = 0; i < MAX_ANCESTORS && tid > 0; i++) {
        if (namespace_of(tid, "time_for_children") == own)
            return offset_for_children_ns(tid);
        struct task_status status;
        AUTO_ERROR struct error *gone = procfs_status(tid, &status);
        tid = gone ? 0 : status.parent;
    }
    return 0;
}

void time_namespace_set_clock(void)
{
    /* Not getpid(): /proc may belong to an outer pid namespace. */
    char self[32] = "";
    if (readlink("/proc/self", self, sizeof(self) - 1) > 0)
        clock_set_offset(time_namespace_offset_ns((pid_t)strtol(self, NULL, 10)));
}
