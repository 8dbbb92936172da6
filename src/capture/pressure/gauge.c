#include "capture/pressure/gauge.h"

#include <errno.h>
#include <fcntl.h>

#include "base/clock.h"
#include "base/file.h"
#include "process/cgroups.h"

#define MACHINE_FOLDER "/proc/pressure"
#define TOTAL_KEY "total="

enum {
    MAX_FILE_BYTES = 255
};

/* The first line is "some avg10=… total=N". */
static struct error *read_total(int fd, uint64_t *total_us)
{
    char text[MAX_FILE_BYTES + 1];
    ssize_t size = pread(fd, text, MAX_FILE_BYTES, 0);
    if (size < 0)
        return error_errno(errno, "cannot read the pressure");
    text[size] = 0;

    const char *total = strstr(text, TOTAL_KEY);
    if (!total)
        return error_new("cannot read the pressure: the kernel's file has no total");
    *total_us = strtoull(total + strlen(TOTAL_KEY), NULL, 10);
    return NULL;
}

struct error *pressure_gauge_read(const struct pressure_gauge *gauge,
                                  struct pressure_reading *reading)
{
    for (int resource = 0; resource < PRESSURE_RESOURCE_COUNT; resource++)
        TRY(read_total(gauge->fds[resource], &reading->total_us[resource]));
    reading->time_ns = clock_now_ns();
    return NULL;
}

static struct error *open_files(struct pressure_gauge *gauge, int cgroup_fd)
{
    for (; gauge->open_count < PRESSURE_RESOURCE_COUNT; gauge->open_count++) {
        const char *name = pressure_name(gauge->open_count);
        AUTO_FREE char *path =
            cgroup_fd < 0 ? xformat(MACHINE_FOLDER "/%s", name) : xformat("%s.pressure", name);
        int fd = openat(cgroup_fd < 0 ? AT_FDCWD : cgroup_fd, path, O_RDONLY | O_CLOEXEC);
        if (fd < 0)
            return error_errno(errno, "cannot open %s", path);
        gauge->fds[gauge->open_count] = fd;
    }
    return pressure_gauge_read(gauge, &(struct pressure_reading){0});
}

/* With PSI turned off, some kernels have no files, and others refuse to read them. */
static struct error *explain(struct error *error, const char *cgroup)
{
    if (!error || (error->code != ENOENT && error->code != EOPNOTSUPP))
        return error;
    if (cgroup && error->code == ENOENT && !access(MACHINE_FOLDER "/cpu", F_OK))
        return error_advise(error, "give a cgroup2 folder whose cgroup.pressure is 1");

    error_free(error);
    return error_new("this kernel keeps no pressure stall information (PSI); boot it with psi=1, "
                     "which needs CONFIG_PSI");
}

static struct error *open_gauge(struct pressure_gauge *gauge, const char *cgroup)
{
    AUTO_CLOSE int cgroup_fd = -1;
    if (cgroup)
        TRY(cgroup_open(cgroup, &cgroup_fd));
    return explain(open_files(gauge, cgroup_fd), cgroup);
}

struct error *pressure_gauge_init(struct pressure_gauge *gauge, const char *cgroup)
{
    *gauge = (struct pressure_gauge){0};
    struct error *error = open_gauge(gauge, cgroup);
    return cgroup ? error_wrap(error, "cannot watch cgroup %s", cgroup)
                  : error_wrap(error, "cannot watch the machine");
}

void pressure_gauge_deinit(struct pressure_gauge *gauge)
{
    while (gauge->open_count)
        file_close(&gauge->fds[--gauge->open_count]);
}
