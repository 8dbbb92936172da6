#include "capture/target/target.h"

#include <errno.h>
#include <poll.h>
#include <pwd.h>
#include <sys/epoll.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "capture/kernel/access.h"
#include "process/cgroups.h"

enum {
    ENDED = -2
};

struct error *target_explain(const struct target *target, pid_t id, struct error *error)
{
    if (!error || target->kind == TARGET_COMMAND)
        return error;

    bool denied = error->code == EACCES || error->code == EPERM;
    if (target->kind == TARGET_MACHINE)
        return error_wrap(error, "cannot profile the whole machine");

    if (target->kind == TARGET_CGROUP)
        return error_wrap(error, "cannot profile cgroup %s", target->cgroup);

    struct task_status status;
    AUTO_ERROR struct error *gone = procfs_status(id, &status);
    if (error->code == ESRCH || (gone && gone->code == ENOENT)) {
        error_free(error);
        error = error_new("there is no such %s; 'ps -eL' lists them",
                          target->kind == TARGET_THREADS ? "thread" : "process");
    } else if (denied && !gone && geteuid() && status.user != getuid()) {
        const struct passwd *owner = getpwuid(status.user);
        AUTO_FREE char *name = owner ? xstrdup(owner->pw_name) : xformat("%u", status.user);
        error_free(error);
        error = error_new("it belongs to user %s; %s", name,
                          kernel_access_is_lent(target->access)
                              ? "the broker lends only your own processes"
                              : "run with sudo, or use --broker as that user");
    }
    return error_wrap(error, "cannot profile %s %d", target_id_name(target), id);
}

/* In doubt it runs: a lack of descriptors must not end a recording. */
static bool thread_runs(pid_t tid)
{
    struct task_status status;
    AUTO_ERROR struct error *error = procfs_status(tid, &status);
    return error ? !procfs_means_gone(error) : !status.is_dead;
}

/* A process whose main thread has ended shows as a zombie, though its other threads run. */
bool target_id_runs(enum target_kind kind, pid_t id)
{
    if (thread_runs(id))
        return true;

    AUTO_VECTOR pid_vector tids = {0};
    if (kind != TARGET_THREADS)
        procfs_list_threads(id, &tids);
    vector_for_each (tid, &tids) {
        if (thread_runs(*tid))
            return true;
    }
    return false;
}

const char *target_id_name(const struct target *target)
{
    return target->kind == TARGET_THREADS ? "tid" : "pid";
}

static struct error *check_id(enum target_kind kind, pid_t id)
{
    struct task_status status;
    TRY(procfs_status(id, &status));
    if (kind == TARGET_PROCESSES && status.pid != id)
        return error_new("it is a thread of process %d; use -p %d or -t %d", status.pid, status.pid,
                         id);
    return target_id_runs(kind, id) ? NULL : error_new("it has already ended");
}

void target_deinit(struct target *target)
{
    vector_deinit(&target->ids);
    file_close(&target->cgroup_fd);
}

struct error *target_prepare(struct target *target)
{
    TRY(procfs_match_namespace());
    if (target->kind == TARGET_CGROUP)
        return target_explain(target, 0, cgroup_open(target->cgroup, &target->cgroup_fd));
    if (target->kind != TARGET_PROCESSES && target->kind != TARGET_THREADS)
        return NULL;
    vector_for_each (id, &target->ids)
        TRY(target_explain(target, *id, check_id(target->kind, *id)));
    return NULL;
}

void target_watch_init(struct target_watch *watch, const struct target *target, int epoll_fd)
{
    *watch = (struct target_watch){.target = target};
    vector_for_each (id, &target->ids) {
        int fd = target->kind == TARGET_THREADS ? -1 : (int)syscall(SYS_pidfd_open, *id, 0);
        if (fd >= 0)
            epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd,
                      &(struct epoll_event){.events = EPOLLIN | EPOLLET});
        vector_push(&watch->fds, fd);
    }
}

void target_watch_deinit(struct target_watch *watch)
{
    vector_for_each (fd, &watch->fds)
        file_close(fd);
    vector_deinit(&watch->fds);
}

static bool still_runs(struct target_watch *watch, size_t index)
{
    int *fd = &watch->fds.items[index];
    if (*fd == ENDED)
        return false;

    if (*fd >= 0 ? poll(&(struct pollfd){.fd = *fd, .events = POLLIN}, 1, 0) <= 0
                 : target_id_runs(watch->target->kind, watch->target->ids.items[index]))
        return true;
    file_close(fd);
    *fd = ENDED;
    return false;
}

bool target_watch_ended(struct target_watch *watch)
{
    if (watch->target->kind == TARGET_CGROUP)
        return !cgroup_exists(watch->target->cgroup_fd);

    for (size_t i = 0; i < watch->fds.count; i++) {
        if (still_runs(watch, i))
            return false;
    }
    return watch->fds.count;
}

void target_watch_list_running(struct target_watch *watch, pid_vector *ids)
{
    for (size_t i = 0; i < watch->fds.count; i++) {
        if (still_runs(watch, i))
            vector_push(ids, watch->target->ids.items[i]);
    }
}
