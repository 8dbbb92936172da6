#include "process/locate.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/clock.h"
#include "base/descriptors.h"
#include "base/file.h"
#include "base/text.h"

#define DELETED " (deleted)"

enum {
    MAX_DESCRIPTORS = 4096,
    /* Objects stay open. They leave this many descriptors for /proc, debug files and the output. */
    SPARE_DESCRIPTORS = 12,
};

struct search {
    const struct mapping_record *record;
    const char *path;
    /* Gets each candidate, and returns NULL to end the search. */
    struct error *(*take)(struct search *search, int *fd);
    bool is_certain; /* the candidate is the mapped file, whatever stat() says */
    bool is_over;
    struct object *found;
    int found_fd;
    struct error *error; /* the most telling one so far */
};

char *locate_clean_path(const char *path)
{
    size_t length = strlen(path);
    bool deleted = length > strlen(DELETED) && !strcmp(path + length - strlen(DELETED), DELETED);
    return xstrndup(path, deleted ? length - strlen(DELETED) : length);
}

static bool is_later(struct timespec time, uint64_t unix_ns)
{
    return clock_ns_of(time) > unix_ns;
}

bool locate_is_same_inode(const struct mapping_record *record, int fd)
{
    struct stat status;
    if (fstat(fd, &status))
        return false;

    /*
     * overlayfs and btrfs give stat() a made-up device, and overlayfs may put a layer's number in
     * the inode's high bits, while the kernel's record names the file underneath.
     */
    bool made_up = major(status.st_dev) == 0;
    if (made_up ? (uint32_t)status.st_ino != (uint32_t)record->inode
                : status.st_dev != record->device || status.st_ino != record->inode)
        return false;

    /* A deleted file's inode number is soon given out again. */
    long generation = 0;
    return !record->generation || ioctl(fd, FS_IOC_GETVERSION, &generation) ||
           (uint32_t)generation == (uint32_t)record->generation;
}

static bool was_rewritten(const struct mapping_record *record, int fd)
{
    struct stat status;
    uint64_t mapped_ns = clock_read_ns(CLOCK_REALTIME) - (clock_now_ns() - record->time_ns);
    return record->time_ns && !fstat(fd, &status) && is_later(status.st_mtim, mapped_ns) &&
           is_later(status.st_ctim, mapped_ns);
}

static struct error *take_inode(struct search *search, int *fd)
{
    if (!search->is_certain && !locate_is_same_inode(search->record, *fd))
        return error_new("another file now has its path");
    search->found_fd = file_take(fd);
    return NULL;
}

static struct error *take_object(struct search *search, int *fd)
{
    const struct mapping_record *record = search->record;
    if (!*record->build_id && (!locate_is_same_inode(record, *fd) || was_rewritten(record, *fd)))
        return error_new("another file now has its path");

    AUTO_OBJECT struct object *object = NULL;
    TRY(object_open(*fd, search->path, &object));
    if (*record->build_id && strcmp(record->build_id, object->build_id) != 0)
        return error_new("the file that now has its path has another build id");

    if (descriptors_near_limit(object->file.fd, SPARE_DESCRIPTORS))
        return error_errno(EMFILE, "cannot keep it open");

    search->found = TAKE(object);
    return NULL;
}

/* `telling` says that a failure here is worth reporting, if nothing else works. */
static bool try_path(struct search *search, int root_fd, const char *path, bool telling)
{
    AUTO_CLOSE int fd = -1;
    struct error *error = file_open_regular(root_fd, path, &fd) ?: search->take(search, &fd);
    search->is_over = !error;
    if (error && error->code == EMFILE) {
        error_free(error);
        error_free(search->error);
        search->error = error_errno(EMFILE, "cannot open it");
    } else if (error && telling && !search->error) {
        search->error = error;
    } else {
        error_free(error);
    }
    return search->is_over;
}

static int open_root(pid_t tid)
{
    AUTO_FREE char *root = xformat("/proc/%d/root", tid);
    return open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static bool try_root(struct search *search, pid_t tid)
{
    AUTO_CLOSE int root_fd = open_root(tid);
    return root_fd >= 0 && try_path(search, root_fd, search->path, true);
}

/* Without privilege, these links are the only way to a deleted file or a memfd. */
static bool try_links(struct search *search, pid_t tid)
{
    AUTO_FREE char *program = xformat("/proc/%d/exe", tid);
    if (try_path(search, -1, program, false))
        return true;

    AUTO_FREE char *path = xformat("/proc/%d/fd", tid);
    DIR *folder = opendir(path);
    if (!folder)
        return false;

    const struct dirent *entry;
    for (int i = 0; i < MAX_DESCRIPTORS && !search->is_over && (entry = readdir(folder)); i++) {
        char target[PATH_MAX] = "";
        if (readlinkat(dirfd(folder), entry->d_name, target, sizeof(target) - 1) < 0 ||
            !text_has_prefix(target, search->path))
            continue;
        AUTO_FREE char *link = xformat("%s/%s", path, entry->d_name);
        try_path(search, -1, link, false);
    }
    closedir(folder);
    return search->is_over;
}

/* The root of the first thread that is still there, unless that is hotwick's own; else -1. */
static int foreign_root(const struct file_roots *roots)
{
    for (size_t i = 0; i < roots->count; i++) {
        AUTO_CLOSE int root_fd = open_root(roots->tids[i]);
        struct statx theirs;
        struct statx ours;
        if (root_fd < 0 || statx(root_fd, "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &theirs) ||
            statx(AT_FDCWD, "/", 0, STATX_INO | STATX_MNT_ID, &ours))
            continue;
        bool same = theirs.stx_mnt_id == ours.stx_mnt_id && theirs.stx_ino == ours.stx_ino;
        return same || descriptors_near_limit(root_fd, SPARE_DESCRIPTORS) ? -1
                                                                          : file_take(&root_fd);
    }
    return -1;
}

static struct error *run_search(struct search *search, const struct file_roots *roots)
{
    const struct mapping_record *record = search->record;
    AUTO_FREE char *mapped = xformat("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, roots->tids[0],
                                     record->start, record->end);

    /* What /proc has just listed still has its place, and its path unless that says otherwise. */
    search->is_certain = !record->time_ns;
    bool found = try_path(search, -1, mapped, false);
    search->is_certain &= !strcmp(search->path, record->path);
    for (size_t i = 0; !found && i < roots->count; i++)
        found = try_root(search, roots->tids[i]);

    search->is_certain = false;
    if (!found && !try_path(search, -1, search->path, true) && !try_links(search, roots->tids[0]))
        return search->error;
    error_free(search->error);
    return NULL;
}

struct error *locate_mapped_file(const struct mapping_record *record,
                                 const struct file_roots *roots, struct object **object)
{
    AUTO_FREE char *path = locate_clean_path(record->path);
    struct search search = {.record = record, .path = path, .take = take_object};
    TRY(run_search(&search, roots));
    search.found->root_fd = foreign_root(roots);
    *object = search.found;
    return NULL;
}

struct error *locate_mapped_inode(const struct mapping_record *record, pid_t tid, int *fd)
{
    AUTO_FREE char *path = locate_clean_path(record->path);
    struct search search = {.record = record, .path = path, .take = take_inode};
    TRY(run_search(&search, &(struct file_roots){.tids = {tid}, .count = 1}));
    *fd = search.found_fd;
    return NULL;
}

struct error *locate_opened_file(int fd, pid_t tid, struct object **object)
{
    char target[PATH_MAX] = "";
    if (readlink(descriptor_path(fd).text, target, sizeof(target) - 1) < 0)
        return error_errno(errno, "cannot find its path");
    AUTO_FREE char *path = locate_clean_path(target);
    TRY(object_open(fd, path, object));
    (*object)->root_fd = foreign_root(&(struct file_roots){.tids = {tid}, .count = 1});
    return NULL;
}
