#include "capture/probe/uprobe/wanted_file.h"

#include <elf.h>
#include <sys/stat.h>

#include "base/file.h"
#include "capture/probe/libraries.h"
#include "object/object_content.h"
#include "object/probe/site.h"

static struct error *open_path(int root_fd, const char *path, struct object **object)
{
    AUTO_CLOSE int fd = -1;
    TRY(file_open_regular(root_fd, path, &fd));
    AUTO_FREE char *resolved = root_fd < 0 ? realpath(path, NULL) : NULL;
    return object_open(fd, resolved ?: path, object);
}

static struct error *add_found(struct wanted_file *file, const char *path)
{
    AUTO_OBJECT struct object *object = NULL;
    TRY(open_path(-1, path, &object));
    TRY(probe_check_architecture(object));
    vector_for_each (known, &file->found) {
        if (!strcmp((*known)->path, object->path))
            return NULL;
    }
    vector_push(&file->found, TAKE(object));
    return NULL;
}

static void add_program(struct wanted_file *file)
{
    AUTO_FREE char *folders = xstrdup(getenv("PATH") ?: "");
    for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
        AUTO_FREE char *path = xformat("%s/%s", *folder ? folder : ".", file->name);
        AUTO_ERROR struct error *error = add_found(file, path);
        if (!error)
            return;
    }
}

void wanted_file_init(struct wanted_file *file, const char *name)
{
    *file = (struct wanted_file){.name = name};
    file->failure = add_found(file, name);
    if (strchr(name, '/'))
        return;

    error_free(TAKE(file->failure));
    add_program(file);
    AUTO_INTERN struct intern paths = {0};
    libraries_find(name, &paths);
    for (uint32_t i = 0; i < intern_count(&paths); i++)
        error_free(add_found(file, intern_string(&paths, i)));
}

void wanted_file_deinit(struct wanted_file *file)
{
    vector_for_each (object, &file->found)
        object_release(object);
    vector_deinit(&file->found);
    error_free(file->failure);
}

static bool has_same_contents(const struct object *a, const struct object *b)
{
    if (*a->stamp && !strcmp(a->stamp, b->stamp))
        return true;
    return !strcmp(a->build_id, b->build_id) &&
           !strcmp(object_content_hash(a), object_content_hash(b));
}

/* A copy is another file. But a container's overlay gives the same file another inode. */
static bool is_same_file(const struct object *found, const struct object *mapped)
{
    struct stat ours;
    struct stat theirs;
    return has_same_contents(found, mapped) &&
           (mapped->root_fd >= 0 ||
            (!fstat(found->file.fd, &ours) && !fstat(mapped->file.fd, &theirs) &&
             ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino));
}

/* The name by which programs ask for a library, or "". */
static const char *soname_of(const struct object *object)
{
    uint64_t strings;
    uint64_t name_at;
    if (!object_dynamic_value(object, DT_STRTAB, &strings) ||
        !object_dynamic_value(object, DT_SONAME, &name_at))
        return "";
    struct cursor cursor = cursor_at(object_bytes_at(object, strings), name_at);
    return cursor_string(&cursor) ?: "";
}

/* A container has its own links. */
static bool is_in_own_root(const char *path, const struct object *object)
{
    if (object->root_fd < 0 || *path != '/')
        return false;
    AUTO_OBJECT struct object *theirs = NULL;
    AUTO_ERROR struct error *error = open_path(object->root_fd, path, &theirs);
    return !error && has_same_contents(theirs, object);
}

bool wanted_file_matches(const struct wanted_file *file, const struct object *object)
{
    vector_for_each (found, &file->found) {
        if (!strcmp((*found)->path, object->path) || is_same_file(*found, object))
            return true;
    }
    if (strchr(file->name, '/'))
        return !strcmp(file->name, object->path) || is_in_own_root(file->name, object);

    const char *base_name = file_base_name(object->path);
    return !strcmp(base_name, file->name) || library_is_named(base_name, file->name) ||
           library_is_named(soname_of(object), file->name);
}
