#include "session/output_file.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/descriptors.h"
#include "base/file.h"
#include "base/trusted_path.h"
#include "capture/target/account.h"
#include "session/output_stream.h"

enum {
    NAME_TRIES = 16,
    FIRST_FREE_FD = 3,
    COPY_BYTES = 1 << 30,
};

static struct error *cannot_write(const struct output_file *output, struct error *error)
{
    return error_wrap(error, "cannot write %s", output_file_name(output));
}

static const char *last_part(const struct output_file *output)
{
    const char *name = file_base_name(output->path);
    return *name ? name : ".";
}

/* Returns -1 and sets errno if it fails, as does create_as(). */
static int link_as(struct output_file *output, const char *name)
{
    return linkat(AT_FDCWD, descriptor_path(output->fd).text, output->folder_fd, name,
                  AT_SYMLINK_FOLLOW);
}

static int create_as(struct output_file *output, const char *name)
{
    output->fd =
        openat(output->folder_fd, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, output->mode);
    return output->fd;
}

static struct error *take_part_name(struct output_file *output,
                                    int (*take)(struct output_file *output, const char *name))
{
    for (int tries = 0; tries < NAME_TRIES; tries++) {
        uint32_t random;
        if (getrandom(&random, sizeof(random), GRND_NONBLOCK) != sizeof(random))
            random = clock_now_ns();

        AUTO_FREE char *part_path = xformat("%s.%08x.part", output->path, random);
        if (take(output, file_base_name(part_path)) >= 0) {
            output->part_path = TAKE(part_path);
            return NULL;
        }
        if (errno != EEXIST)
            return file_error(errno);
    }
    return file_error(EEXIST);
}

static struct error *create(struct output_file *output)
{
    /* Only some file systems have files without a name, and giving them one takes /proc. */
    if (!access("/proc/self/fd", X_OK))
        output->fd = openat(output->folder_fd, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, output->mode);
    if (output->fd < 0)
        TRY(take_part_name(output, create_as));

    /* Some file systems and user namespaces have no modes or owners; the file is still of use. */
    if (output->mode == OUTPUT_PRIVATE)
        fchmod(output->fd, OUTPUT_PRIVATE);
    uid_t user;
    gid_t group;
    if (account_sudo_ids(&user, &group) && fchown(output->fd, user, group) && errno == EDQUOT)
        return file_error(errno);
    return NULL;
}

static bool is_program(int folder_fd, const char *name, const struct stat *status)
{
    if (!(status->st_mode & S_IXUSR))
        return false;
    char start[SELFMAG] = "";
    AUTO_CLOSE int fd = openat(folder_fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    return read(fd, start, sizeof(start)) > 0 &&
           (!memcmp(start, ELFMAG, SELFMAG) || !memcmp(start, "#!", strlen("#!")));
}

static struct error *check_earlier_file(const struct output_file *output)
{
    const char *name = last_part(output);
    struct stat status;
    if (!fstatat(output->folder_fd, name, &status, 0) && S_ISDIR(status.st_mode))
        return error_new("it is a folder; give -o a file's name");
    if (fstatat(output->folder_fd, name, &status, AT_SYMLINK_NOFOLLOW))
        return errno == ENOENT ? NULL : file_error(errno);
    if (S_ISLNK(status.st_mode))
        return NULL;
    if (!S_ISREG(status.st_mode))
        return error_new("it is a disk or a socket; give -o a file's name");
    if (is_program(output->folder_fd, name, &status))
        return error_new("it is a program; -o names the result, so give it another name");
    if (faccessat(output->folder_fd, name, W_OK, 0))
        return error_advise(file_error(errno), "remove it, or choose another with -o");
    return NULL;
}

static struct error *advise_another_place(struct error *error)
{
    if (error && error->code == EMFILE)
        return error;
    return error_advise(error, "choose another place with -o");
}

static struct error *open_path(struct output_file *output)
{
    const char *path = output->path;
    AUTO_FREE char *folder = xformat("%.*s.", (int)(file_base_name(path) - path), path);
    TRY(advise_another_place(trusted_path_open(folder, &output->folder_fd)));
    TRY(output_stream_open(path, output->folder_fd, last_part(output), &output->fd));
    if (output->fd >= 0) {
        file_close(&output->folder_fd);
        return NULL;
    }
    TRY(check_earlier_file(output));
    return advise_another_place(create(output));
}

/* One that closes on exec was not inherited: it is hotwick's own, such as a held command's gate. */
static struct error *open_inherited(struct output_file *output, int fd)
{
    int flags = fcntl(fd, F_GETFD);
    if (flags < 0 || flags & FD_CLOEXEC)
        return error_new("descriptor %d is not open", fd);
    output->fd = fcntl(fd, F_DUPFD_CLOEXEC, FIRST_FREE_FD);
    return output->fd < 0 ? file_error(errno) : NULL;
}

struct error *output_file_open(struct output_file *output, const char *path, mode_t mode)
{
    *output = (struct output_file){.fd = -1, .folder_fd = -1, .mode = mode, .path = xstrdup(path)};
    int fd = output_stream_descriptor(path);
    struct error *error =
        cannot_write(output, fd < 0 ? open_path(output) : open_inherited(output, fd));
    if (error)
        output_file_deinit(output);
    return error;
}

struct error *output_file_show(struct output_file *output)
{
    if (output->folder_fd < 0 || output->part_path)
        return NULL;
    return cannot_write(output, take_part_name(output, link_as));
}

static struct error *rename_part(struct output_file *output, bool replaces)
{
    int folder_fd = output->folder_fd;
    const char *part = file_base_name(output->part_path);
    const char *name = last_part(output);
    if (!replaces && !renameat2(folder_fd, part, folder_fd, name, RENAME_NOREPLACE))
        return NULL;

    /* Every file system can claim a name with an empty file. */
    if (!replaces) {
        if (errno == ENOENT)
            return file_error(errno);
        AUTO_CLOSE int fd =
            openat(folder_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, OUTPUT_PRIVATE);
        if (fd < 0)
            return file_error(errno);
    }
    return renameat(folder_fd, part, folder_fd, name) ? file_error(errno) : NULL;
}

static struct error *give_name(struct output_file *output, bool replaces)
{
    /* A network file system may report a full disk only when a descriptor is closed. */
    int copy = dup(output->fd);
    if (copy >= 0 && close(copy) && errno != EINTR)
        return file_error(errno);
    if (output->folder_fd < 0 || (!output->part_path && !link_as(output, last_part(output))))
        return NULL;

    if (!output->part_path)
        TRY(take_part_name(output, link_as));
    TRY(rename_part(output, replaces));
    free(TAKE(output->part_path));
    return NULL;
}

/* For a file or folder that was removed meanwhile, as by a profiled `make clean`. */
static struct error *copy_anew(struct output_file *output)
{
    free(TAKE(output->part_path));
    AUTO_OUTPUT_FILE struct output_file fresh = {0};
    TRY(output_file_open(&fresh, output->path, output->mode));
    off_t offset = 0;
    for (ssize_t size; (size = sendfile(fresh.fd, output->fd, &offset, COPY_BYTES));) {
        if (size < 0)
            return cannot_write(output, file_error(errno));
    }

    struct output_file removed = *output;
    *output = fresh;
    fresh = removed;
    return NULL;
}

static struct error *commit(struct output_file *output, bool replaces)
{
    struct error *error = give_name(output, replaces);
    if (error && error->code == ENOENT) {
        error_free(error);
        TRY(copy_anew(output));
        error = give_name(output, replaces);
    }
    if (!error)
        file_close(&output->fd);
    return cannot_write(output, error);
}

struct error *output_file_commit(struct output_file *output)
{
    return commit(output, true);
}

struct error *output_file_commit_new(struct output_file *output)
{
    return commit(output, false);
}

void output_file_keep(struct output_file *output)
{
    free(TAKE(output->part_path));
}

void output_file_deinit(struct output_file *output)
{
    if (!output->path)
        return;
    if (output->part_path)
        unlinkat(output->folder_fd, file_base_name(output->part_path), 0);
    file_close(&output->fd);
    file_close(&output->folder_fd);
    free(output->part_path);
    free(output->path);
    *output = (struct output_file){0};
}

const char *output_file_name(const struct output_file *output)
{
    return strcmp(output->path, "-") ? output->path : "standard output";
}

bool output_file_would_replace(const char *path, const char *other)
{
    struct stat entry;
    struct stat target;
    return output_stream_descriptor(path) < 0 && !lstat(path, &entry) && S_ISREG(entry.st_mode) &&
           !stat(other, &target) && entry.st_dev == target.st_dev && entry.st_ino == target.st_ino;
}
