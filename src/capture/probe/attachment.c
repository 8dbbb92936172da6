#include "capture/probe/attachment.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "capture/kernel/access.h"
#include "capture/kernel/uprobe_closer.h"
#include "capture/kernel/uprobe_links.h"
#include "capture/probe/scan.h"
#include "process/locate.h"

static struct error *attach(const struct attachment *attachment, int fd,
                            const struct probe_plan *plan, int_vector *fds, int_vector *refused)
{
    struct uprobe_request request =
        uprobe_request_for(attachment->probing->programs, attachment->pid);
    request.file_fd = fd;
    request.probes = &plan->probes;
    return kernel_access_attach_uprobes(&request, fds, refused);
}

/*
 * The first attach in a while waits for an RCU grace period before it writes any breakpoint. A
 * probe that is never hit takes that wait, so that the real ones follow the look at the mappings
 * within microseconds.
 */
static void prime(struct attachment *attachment)
{
    struct probe probe = {.program = PROBE_QUESTION};
    struct probe_plan plan = {.probes = {&probe, 1, 1}};
    AUTO_VECTOR int_vector refused = {0};
    error_free(attach(attachment, attachment->probing->primer_fd, &plan, &attachment->spent_fds,
                      &refused));
}

static struct error *look_for_data_mapping(pid_t tid, const struct probed_file *file, int fd,
                                           bool *is_found)
{
    AUTO_SCAN scan_list mappings = {0};
    TRY(scan_read(tid, &mappings));
    for (size_t i = 0; !*is_found && i < mappings.count; i++)
        *is_found = scan_is_data_mapping(&mappings, i, file, fd);
    return NULL;
}

static void repair_data_mappings(const struct attachment *attachment, pid_t tid,
                                 const struct probed_file *file, int fd)
{
    AUTO_SCAN scan_list mappings = {0};
    error_free(scan_read(tid, &mappings)); /* then it is gone */
    for (size_t i = 0; i < mappings.count; i++) {
        const struct mapping_record *mapping = &mappings.items[i];
        if (scan_is_data_mapping(&mappings, i, file, fd))
            repair_range(attachment->probing->guardian.table, attachment->pid, tid,
                         &(struct bpf_file_range){file->object->image.size, mapping->start,
                                                  mapping->end - mapping->start, mapping->offset,
                                                  false, false});
    }
}

static struct error *attach_guarded(struct attachment *attachment, pid_t tid,
                                    const struct probed_file *file, int fd, bool is_still,
                                    int_vector *refused, bool *maps_as_data)
{
    struct guardian *guardian = &attachment->probing->guardian;
    TRY(guardian_add_file(guardian, file->object, file->path, &file->plan));
    if (!attachment->since_ns) {
        guardian_count_process(guardian, attachment->pid, 1);
        attachment->since_ns = clock_now_ns();
        attachment->start_time = procfs_start_time(attachment->pid);
    }

    if (!is_still) {
        TRY(look_for_data_mapping(tid, file, fd, maps_as_data));
        if (*maps_as_data)
            return NULL;
        prime(attachment);
    }
    atomic_int *slot = guardian_begin_attach(guardian, attachment->pid);
    struct error *error = is_still ? NULL : look_for_data_mapping(tid, file, fd, maps_as_data);
    if (!error && !*maps_as_data)
        error = attach(attachment, fd, &file->plan, &attachment->fds, refused);
    guardian_end_attach(slot);
    repair_data_mappings(attachment, tid, file, fd);
    return error;
}

/* Whether the process has become one that its user may no longer look into. */
static bool is_out_of_reach(pid_t pid)
{
    AUTO_FREE char *path = xformat("/proc/%d/exe", pid);
    char target[1];
    return readlink(path, target, sizeof(target)) < 0 && errno == EACCES;
}

static enum attach_result conclude(const struct attachment *attachment, pid_t tid,
                                   struct probed_file *file, const int_vector *refused,
                                   const struct error *error)
{
    struct task_status status;
    AUTO_ERROR struct error *unread = error ? procfs_status(tid, &status) : NULL;
    if (error && (error->code == ESRCH || (unread ? procfs_means_gone(unread) : status.is_dead)))
        return ATTACH_GONE;
    if (error && is_out_of_reach(attachment->pid)) {
        warnings_add(attachment->probing->warnings, ATTACHMENT_OUT_OF_REACH);
        return ATTACH_GONE;
    }
    probed_files_note_tried(&attachment->probing->files, file, refused, error);
    return ATTACH_DONE;
}

enum attach_result attachment_add(struct attachment *attachment, pid_t tid,
                                  struct probed_file *file, int fd, bool is_still)
{
    struct stat status = {0};
    fstat(fd, &status);
    if (!probed_files_keep(&attachment->probing->files, file, fd, &status))
        return ATTACH_REWRITTEN;
    const uint64_t inode[] = {status.st_dev, status.st_ino};
    if (intern_find(&attachment->inodes, inode, sizeof(inode), &(uint32_t){0}))
        return ATTACH_DONE;
    /* At a breakpoint, the kernel sets every return probe of that place, whoever it is for. */
    if (attachment->avoids_return_probes &&
        probed_files_had_return_probes(&attachment->probing->files, file))
        return ATTACH_SHOWS_RETURN;

    bool maps_as_data = false;
    AUTO_VECTOR int_vector refused = {0};
    AUTO_ERROR struct error *error =
        attach_guarded(attachment, tid, file, fd, is_still, &refused, &maps_as_data);
    if (maps_as_data)
        return ATTACH_MAPS_AS_DATA;
    intern_add(&attachment->inodes, inode, sizeof(inode));
    vector_push(&attachment->files, file);
    return conclude(attachment, tid, file, &refused, error);
}

static bool is_still_mapped(pid_t tid, const struct mapping_record *record)
{
    AUTO_SCAN scan_list mappings = {0};
    AUTO_ERROR struct error *error = scan_read(tid, &mappings);
    vector_for_each (mapping, &mappings) {
        if (mapping->start == record->start && mapping->inode == record->inode)
            return true;
    }
    return error && !procfs_means_gone(error);
}

/* A probe belongs to an inode, and another container has its own copy of the same library. */
enum attach_result attachment_add_mapped(struct attachment *attachment, pid_t tid,
                                         struct probed_file *file,
                                         const struct mapping_record *record, bool is_still)
{
    /* It may have lost its path since it was first probed. */
    if (locate_is_same_inode(record, file->kept_fd))
        return attachment_add(attachment, tid, file, file->kept_fd, is_still);

    AUTO_CLOSE int fd = -1;
    AUTO_ERROR struct error *error = error_wrap(locate_mapped_inode(record, tid, &fd),
                                                "cannot open pid %d's copy", attachment->pid);
    if (!error && locate_is_same_inode(record, fd))
        return attachment_add(attachment, tid, file, fd, is_still);
    if (!is_still_mapped(tid, record))
        return ATTACH_GONE;
    return error ? conclude(attachment, tid, file, &(int_vector){0}, error)
                 : attachment_add(attachment, tid, file, fd, is_still);
}

static void forget(struct attachment *attachment)
{
    if (attachment->since_ns)
        guardian_count_process(&attachment->probing->guardian, attachment->pid, -1);
    attachment->since_ns = 0;
    intern_deinit(&attachment->inodes);
    attachment->inodes = (struct intern){0};
    vector_deinit(&attachment->files);
}

void attachment_withdraw(struct attachment *attachment)
{
    if (!attachment->since_ns)
        return;

    kernel_access_withdraw_uprobes(attachment->probing->programs->access, attachment->pid);
    struct uprobe_closer *closer = uprobe_closer_new();
    uprobe_closer_add(closer, &attachment->fds);
    uprobe_closer_free(closer);
    forget(attachment);
}

const struct probed_file *attachment_find_rewritten(const struct attachment *attachment)
{
    vector_for_each (file, &attachment->files) {
        if (probed_files_was_rewritten(&attachment->probing->files, *file))
            return *file;
    }
    return NULL;
}

void attachment_abandon(struct attachment *attachment)
{
    vector_for_each (fd, &attachment->fds)
        vector_push(&attachment->spent_fds, *fd);
    vector_deinit(&attachment->fds);
    forget(attachment);
}
