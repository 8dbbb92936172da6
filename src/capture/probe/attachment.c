#include "capture/probe/attachment.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "capture/broker/client.h"

struct own_copy {
    pid_t pid;
    const struct attachment_file *entry;
    int fd;
    struct error *error;
};

static void open_mapping(void *context, const struct mapping_record *record)
{
    struct own_copy *copy = context;
    if (copy->fd >= 0 || copy->error || !record->inode || record->end <= copy->entry->start ||
        record->start >= copy->entry->end)
        return;

    /* A file that has lost its path may still be open from when it was first probed. */
    int kept_fd = copy->entry->file->kept_fd;
    copy->error = locate_mapped_inode(record, copy->pid, &copy->fd);
    if (copy->error && locate_is_same_inode(record, kept_fd) &&
        (copy->fd = fcntl(kept_fd, F_DUPFD_CLOEXEC, 0)) >= 0)
        error_free(TAKE(copy->error));
}

/* Leaves `*fd` at -1 if the process has ended, or maps no file there any more. */
static struct error *open_mapped(pid_t pid, const struct attachment_file *entry, int *fd)
{
    struct own_copy copy = {.pid = pid, .entry = entry, .fd = -1};
    struct error *error = procfs_visit_mappings(pid, open_mapping, &copy);
    if (error && (error->code == ENOENT || error->code == ESRCH))
        error_free(TAKE(error));
    if (error)
        error_free(TAKE(copy.error));
    *fd = copy.fd;
    return error ?: copy.error;
}

/* A probe belongs to an inode, and another container has its own copy of the same library. */
static struct error *open_own_copy(pid_t pid, const struct attachment_file *entry, int *fd)
{
    /* The first search also fails if the process ends during it. */
    AUTO_ERROR struct error *first = open_mapped(pid, entry, fd);
    if (first && *fd < 0)
        TRY(open_mapped(pid, entry, fd));
    if (*fd < 0)
        return NULL;

    const struct object *planned = entry->file->object;
    AUTO_OBJECT struct object *found = NULL;
    struct error *error = object_open(*fd, planned->path, &found);
    if (error && error->code)
        return error;

    /* Otherwise another file has taken the mapping's place. */
    if (error || strcmp(found->build_id, planned->build_id) != 0 ||
        strcmp(found->content_hash, planned->content_hash) != 0)
        file_close(fd);
    error_free(error);
    return NULL;
}

static void keep_open(struct probed_file *file, int fd)
{
    int spare = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (!atomic_compare_exchange_strong(&file->kept_fd, &(int){-1}, spare))
        file_close(&spare);
}

static void attach_file(struct attachment *attachment, struct attachment_file *entry)
{
    pid_t pid = attachment->request.pid;
    AUTO_CLOSE int fd = -1;
    entry->error = error_wrap(open_own_copy(pid, entry, &fd), "cannot open pid %d's copy", pid);
    struct stat status;
    if (entry->error || fd < 0 || fstat(fd, &status))
        return;
    keep_open(entry->file, fd);

    /* Probes outlast an exec, and apply again if the file is mapped again. */
    uint64_t inode[] = {status.st_dev, status.st_ino};
    size_t known = intern_count(&attachment->inodes);
    if (intern_add(&attachment->inodes, inode, sizeof(inode)) < known)
        return;

    struct uprobe_request request = attachment->request;
    request.file_fd = fd;
    request.plan = &entry->file->plan;
    entry->error = uprobe_attach(&request, &attachment->fds, &entry->refused);
}

static void attach_batch(struct job *job)
{
    struct attachment *attachment = (struct attachment *)job;
    vector_for_each (entry, &attachment->batch)
        attach_file(attachment, entry);
}

/* Whether the process has become one that its user may no longer look into. */
static bool is_out_of_reach(pid_t pid)
{
    AUTO_FREE char *path = xformat("/proc/%d/exe", pid);
    char target[1];
    return readlink(path, target, sizeof(target)) < 0 && errno == EACCES;
}

static void finish_batch(struct job *job)
{
    struct attachment *attachment = (struct attachment *)job;
    vector_for_each (entry, &attachment->batch) {
        bool is_gone = entry->error && entry->error->code == ESRCH;
        if (entry->error && is_out_of_reach(attachment->request.pid)) {
            is_gone = true;
            warnings_add(attachment->files->warnings,
                         "a process that is privileged or not dumpable was not followed");
        }
        probed_files_report(entry->file, &entry->refused, is_gone ? NULL : entry->error);
        error_free(entry->error);
        vector_deinit(&entry->refused);
    }
    attachment->batch.count = 0;
    attachment->is_running = false;
}

struct attachment *attachment_new(struct probed_files *files, const struct uprobe_request *request)
{
    struct attachment *attachment = xmalloc(sizeof(*attachment));
    *attachment = (struct attachment){
        .job = {.run = attach_batch, .finish = finish_batch}, .files = files, .request = *request};
    return attachment;
}

void attachment_free(struct attachment *attachment, struct uprobe_closer *closer)
{
    uprobe_closer_add(closer, &attachment->fds);
    vector_deinit(&attachment->fds);
    vector_deinit(&attachment->batch);
    intern_deinit(&attachment->inodes);
    table_deinit(&attachment->seen);
    free(attachment);
}

bool attachment_update(struct attachment *attachment, const struct mappings *mappings)
{
    if (attachment->is_running || attachment->is_withdrawn)
        return false;

    bool is_planning = false;
    vector_for_each (mapping, &mappings->list) {
        struct module *module = mapping->module;
        if (module && module->failure && *module->path == '/') {
            attachment->files->missed += module->failure->code == EMFILE;
            warnings_add(attachment->files->warnings, "cannot read %s, so it has no probes: %s",
                         module->path, module->failure->message);
        }
        if (!module || !module->object || !module->object->file.region ||
            table_get(&attachment->seen, mapping->start) == module->code_base)
            continue;

        struct probed_file *file = probed_files_get(attachment->files, module);
        is_planning |= !file->is_ready;
        if (!file->is_ready)
            continue;

        table_set(&attachment->seen, mapping->start, module->code_base);
        if (file->plan.probes.count)
            vector_push(&attachment->batch, (struct attachment_file){.file = file,
                                                                     .start = mapping->start,
                                                                     .end = mapping->end});
    }

    attachment->is_running = attachment->batch.count;
    if (attachment->is_running)
        pool_submit(attachment->files->pool, &attachment->job);
    return !is_planning && !attachment->is_running;
}

static void take_off(struct job *job)
{
    struct attachment *attachment = (struct attachment *)job;
    const struct uprobe_request *request = &attachment->request;

    /* If the broker has gone, so have its probes. */
    if (request->broker)
        error_free(broker_withdraw_uprobes(request->broker, request->pid));
    struct uprobe_closer *closer = uprobe_closer_new();
    uprobe_closer_add(closer, &attachment->fds);
    uprobe_closer_free(closer);
}

bool attachment_withdraw(struct attachment *attachment)
{
    if (!attachment->is_running && !attachment->is_withdrawn) {
        attachment->is_running = attachment->is_withdrawn = true;
        attachment->job.run = take_off;
        pool_submit(attachment->files->pool, &attachment->job);
    }
    return !attachment->is_running;
}
