#include "capture/probe/execs.h"

#include <elf.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>

#include "base/descriptors.h"
#include "base/file.h"
#include "capture/probe/libraries.h"
#include "object/object.h"
#include "process/procfs.h"

enum {
    MAX_NEEDED = 256
};

static unsigned long first_number(const char *status, const char *label)
{
    const char *line = strstr(status, label);
    return line ? strtoul(line + strlen(label), NULL, 10) : 0;
}

bool exec_brings_privilege(pid_t tid, int fd)
{
    struct descriptor_path path = descriptor_path(fd);
    const char *link = path.text;
    struct stat file;
    struct statvfs mount;
    if (stat(link, &file) || !S_ISREG(file.st_mode) || statvfs(link, &mount) ||
        mount.f_flag & ST_NOSUID)
        return false;
    bool sets_user = file.st_mode & S_ISUID;
    bool sets_group = (file.st_mode & S_ISGID) && (file.st_mode & S_IXGRP);
    bool has_capabilities = getxattr(link, "security.capability", NULL, 0) > 0;
    if (!sets_user && !sets_group && !has_capabilities)
        return false;

    AUTO_BUFFER struct buffer contents = {0};
    const char *status = procfs_text(tid, "status", &contents);
    uid_t user = first_number(status, "\nUid:");
    if (has_capabilities && user)
        return true;
    return !first_number(status, "\nNoNewPrivs:") &&
           ((sets_user && file.st_uid != user) ||
            (sets_group && file.st_gid != first_number(status, "\nGid:")));
}

static void add_loader(const struct object *program, struct intern *paths)
{
    const struct segment *segment = object_segment(program, PT_INTERP);
    struct cursor cursor = cursor_at(program->image, segment ? segment->offset : 0);
    const char *path = segment ? cursor_string(&cursor) : NULL;
    if (path)
        intern_add_string(paths, path);
}

/* Its folders, with $ORIGIN replaced. The caller frees them. */
static char *own_search_path(const struct object *program, const char *path)
{
    static const char origin[] = "$ORIGIN";
    uint64_t at;
    if (!object_dynamic_value(program, DT_RUNPATH, &at) &&
        !object_dynamic_value(program, DT_RPATH, &at))
        return xstrdup("");

    struct cursor text = cursor_at(object_dynamic_bytes(program, DT_STRTAB), at);
    const char *rest = cursor_string(&text) ?: "";
    AUTO_BUFFER struct buffer folders = {0};
    for (const char *found; folders.size < PATH_MAX && (found = strstr(rest, origin));
         rest = found + strlen(origin))
        buffer_format(&folders, "%.*s%.*s", (int)(found - rest), rest,
                      (int)(file_base_name(path) - path), path);
    return xformat("%s%.*s", buffer_string(&folders), PATH_MAX, rest);
}

void exec_list_libraries(int fd, const char *path, struct intern *paths)
{
    AUTO_OBJECT struct object *program = NULL;
    AUTO_ERROR struct error *error = object_open(fd, "", &program);
    const struct segment *dynamic = error ? NULL : object_segment(program, PT_DYNAMIC);
    if (!dynamic || !program->is_64_bit)
        return;

    add_loader(program, paths);
    AUTO_FREE char *folders = own_search_path(program, path);
    struct bytes strings = object_dynamic_bytes(program, DT_STRTAB);
    struct cursor cursor =
        cursor_at(bytes_slice(program->image, dynamic->offset, dynamic->file_size), 0);
    Elf64_Dyn entry;
    for (int i = 0; i < MAX_NEEDED && cursor_read(&cursor, &entry, sizeof(entry)) && entry.d_tag;
         i++) {
        struct cursor text = cursor_at(strings, entry.d_un.d_val);
        const char *name = entry.d_tag == DT_NEEDED ? cursor_string(&text) : NULL;
        if (name && *name == '/')
            intern_add_string(paths, name);
        else if (name && !libraries_find_in(folders, name, paths))
            libraries_find(name, paths);
    }
}
