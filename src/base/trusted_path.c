#include "base/trusted_path.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/file.h"

enum {
    MAX_LINKS = 40,
    HANDLE = O_PATH | O_CLOEXEC,
};

struct walk {
    bool is_strict;  /* folders and files must be root's too, not only links */
    uid_t root_user; /* the owner of "/", which is not 0 in some user namespaces */
    int fd;
    struct stat status; /* of `fd` */
    char *path;
    const char *rest; /* of `path` */
    unsigned links;
    bool is_abroad; /* under the root of another process, whose links mean other places */
};

static void walk_deinit(struct walk *walk)
{
    file_close(&walk->fd);
    free(walk->path);
}

static bool is_roots(const struct walk *walk, const struct stat *status)
{
    return !status->st_uid || status->st_uid == walk->root_user;
}

static bool is_shared(const struct walk *walk, const struct stat *status)
{
    return !is_roots(walk, status) || status->st_mode & S_IWOTH ||
           (status->st_mode & S_IWGRP && status->st_gid);
}

static struct error *move_to(struct walk *walk, int fd)
{
    if (fd < 0)
        return file_error(errno);
    file_close(&walk->fd);
    walk->fd = fd;
    return fstat(fd, &walk->status) ? file_error(errno) : NULL;
}

static struct error *follow(struct walk *walk, const char *name, int link_fd,
                            const struct stat *link)
{
    if (!is_roots(walk, link))
        return error_new("'%s' is a link of user %u, which root does not follow", name,
                         link->st_uid);
    if (walk->is_abroad || (link->st_nlink > 1 && is_shared(walk, &walk->status)))
        return error_new(
            "'%s' is a link that another user may have put there, which root does not follow",
            name);
    if (++walk->links > MAX_LINKS)
        return file_error(ELOOP);

    /* The text of a link in /proc need not say where it leads. */
    struct statfs file_system;
    if (!fstatfs(link_fd, &file_system) && file_system.f_type == PROC_SUPER_MAGIC) {
        walk->is_abroad = !strcmp(name, "root");
        return move_to(walk, openat(walk->fd, name, HANDLE));
    }

    char text[PATH_MAX];
    ssize_t length = readlinkat(link_fd, "", text, sizeof(text));
    if (length < 0)
        return file_error(errno);
    AUTO_FREE char *earlier = walk->path;
    walk->rest = walk->path = xformat("%.*s/%s", (int)length, text, walk->rest);
    return *walk->rest == '/' ? move_to(walk, open("/", HANDLE)) : NULL;
}

static struct error *step(struct walk *walk, const char *name)
{
    if (walk->is_strict && is_shared(walk, &walk->status)) {
        if (!is_roots(walk, &walk->status) || !(walk->status.st_mode & S_ISVTX))
            return error_new("other users can replace '%s'", name);
        mkdirat(walk->fd, name, S_IRWXU);
    }

    AUTO_CLOSE int fd = openat(walk->fd, name, HANDLE | O_NOFOLLOW);
    struct stat status;
    if (fd < 0 || fstat(fd, &status))
        return file_error(errno);
    if (S_ISLNK(status.st_mode))
        return follow(walk, name, fd, &status);
    if (walk->is_strict && !is_roots(walk, &status))
        return error_new("'%s' belongs to user %u", name, status.st_uid);

    /* Only a lookup that asks for a folder makes an automounter mount it. */
    int folder_fd =
        S_ISDIR(status.st_mode) ? openat(walk->fd, name, HANDLE | O_NOFOLLOW | O_DIRECTORY) : -1;
    return move_to(walk, folder_fd < 0 ? file_take(&fd) : folder_fd);
}

static struct error *walk_along(struct walk *walk, const char *path)
{
    TRY(move_to(walk, open("/", HANDLE)));
    walk->root_user = walk->status.st_uid;
    if (*path != '/')
        TRY(move_to(walk, open(".", HANDLE)));

    walk->rest = walk->path = xstrdup(path);
    while (*(walk->rest += strspn(walk->rest, "/"))) {
        AUTO_FREE char *name = xstrndup(walk->rest, strcspn(walk->rest, "/"));
        walk->rest += strlen(name);
        TRY(step(walk, name));
    }
    return NULL;
}

struct error *trusted_path_open(const char *path, int *fd)
{
    CLEANUP(walk_deinit) struct walk walk = {.fd = -1};
    TRY(geteuid() ? move_to(&walk, open(path, HANDLE)) : walk_along(&walk, path));
    *fd = file_take(&walk.fd);
    return NULL;
}

struct error *trusted_path_check(const char *path)
{
    CLEANUP(walk_deinit) struct walk walk = {.fd = -1, .is_strict = true};
    AUTO_ERROR struct error *error = walk_along(&walk, path);
    if (error && error->code != ENOENT)
        return TAKE(error);
    return is_shared(&walk, &walk.status) ? error_new("other users can write to it") : NULL;
}
