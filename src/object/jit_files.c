#include "object/jit_files.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/descriptors.h"
#include "base/file.h"

struct jit_files *jit_files_retain(struct jit_files *files)
{
    files->references++;
    return files;
}

void jit_files_release(struct jit_files **files)
{
    for (struct jit_files *next = TAKE(*files); next && !--next->references;) {
        struct jit_files *unused = next;
        next = unused->parent;
        file_close(&unused->root_fd);
        file_close(&unused->namespace_fd);
        free(unused->dump_path);
        free(unused->owner);
        free(unused);
    }
}

/* A link at the end is opened itself, unless `follows`. */
static int open_handle(int root_fd, const char *path, bool follows)
{
    struct open_how how = {.flags = O_PATH | O_CLOEXEC | (follows ? 0 : O_NOFOLLOW),
                           .resolve = RESOLVE_IN_ROOT |
                                      (follows ? RESOLVE_NO_MAGICLINKS : RESOLVE_NO_SYMLINKS)};
    return (int)syscall(SYS_openat2, root_fd, path, &how, sizeof(how));
}

/* The folder itself may be a link of root's, as /tmp is on some systems. */
static struct error *open_folder(int root_fd, const char *path, int *fd)
{
    AUTO_FREE char *folder = xstrndup(path, MAX(file_base_name(path) - path - 1, 1));
    struct stat status;
    *fd = open_handle(root_fd, folder, false);
    if (*fd < 0 || fstat(*fd, &status))
        return errno == ELOOP ? error_new("its path has a link, which is not followed")
                              : file_error(errno);
    if (!S_ISLNK(status.st_mode))
        return NULL;
    if (status.st_uid)
        return error_new("%s is a link of user %u, which is not followed", folder, status.st_uid);

    file_close(fd);
    *fd = open_handle(root_fd, folder, true);
    return *fd < 0 ? file_error(errno) : NULL;
}

struct error *jit_files_open(const struct jit_files *files, const char *path, int *fd)
{
    if (files->root_fd < 0)
        return error_errno(ENOENT, "the process's root is out of reach");

    AUTO_CLOSE int folder_fd = -1;
    TRY(open_folder(files->root_fd, path, &folder_fd));
    AUTO_CLOSE int handle = open_handle(folder_fd, file_base_name(path), false);
    struct stat status;
    if (handle < 0 || fstat(handle, &status))
        return file_error(errno);

    /* Either kind of link could make root read out a file that the process's user may not see. */
    if (S_ISLNK(status.st_mode))
        return error_new("it is a link, which is not followed");
    if (S_ISREG(status.st_mode) && status.st_nlink > 1)
        return error_new("it is a hard link, which is not followed");
    if (status.st_uid && status.st_uid != files->user)
        return error_new("it belongs to user %u, who is neither the process's user nor root",
                         status.st_uid);

    return file_open_regular(-1, descriptor_path(handle).text, fd);
}
