#include "object/debug/search.h"

#include <errno.h>
#include <fts.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/file.h"
#include "object/object_content.h"

enum {
    MAX_FOLDER_DEPTH = 64,
    MAX_FOLDER_FILES = 1000000,
};

struct debug_search *debug_search_new(void)
{
    struct debug_search *search = xcalloc(1, sizeof(*search));
    debuginfod_init(&search->debuginfod);
    return search;
}

void debug_search_free(struct debug_search *search)
{
    if (!search)
        return;
    vector_for_each (entry, &search->entries)
        free(entry->path);
    vector_deinit(&search->entries);
    vector_deinit(&search->firsts);
    intern_deinit(&search->keys);
    debuginfod_deinit(&search->debuginfod);
    free(search);
}

/* Makes the coming entry the first for `key`, and returns the one that was. */
static uint32_t prepend(struct debug_search *search, const char *key)
{
    uint32_t id = intern_add_string(&search->keys, key);
    vector_resize(&search->firsts, intern_count(&search->keys));
    uint32_t next = search->firsts.items[id];
    search->firsts.items[id] = search->entries.count + 1;
    return next;
}

static void add_file(struct debug_search *search, int root_fd, const char *path)
{
    /* An unreadable file is still listed by name, so that a lookup can say what is wrong. */
    AUTO_CLOSE int fd = -1;
    AUTO_OBJECT struct object *object = NULL;
    AUTO_ERROR struct error *error = file_open_regular(root_fd, path, &fd);
    if (!error)
        error = object_open(fd, path, &object);

    AUTO_FREE char *name = xformat("/%s", file_base_name(path));
    struct debug_entry entry = {
        .path = xstrdup(path), .root_fd = root_fd, .next_by_name = prepend(search, name)};
    if (object)
        entry.next_by_id =
            prepend(search, object->build_id[0] ? object->build_id : object_content_hash(object));
    vector_push(&search->entries, entry);
}

static int compare_names(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*b)->fts_name, (*a)->fts_name);
}

/* Merely opening or mapping one of the kernel's own files can have effects. */
static bool is_kernel_folder(const char *path)
{
    struct statfs status;
    return !statfs(path, &status) &&
           (status.f_type == PROC_SUPER_MAGIC || status.f_type == SYSFS_MAGIC);
}

/* Returns whether `file` is to be listed. */
static bool visit(FTS *walk, FTSENT *file, struct warnings *warnings)
{
    if (file->fts_info == FTS_DNR || file->fts_info == FTS_ERR) {
        warnings_add_error(warnings,
                           error_errno(file->fts_errno, "cannot search %s", file->fts_path));
    } else if (file->fts_info == FTS_D && file->fts_level >= MAX_FOLDER_DEPTH) {
        warnings_add(warnings, "not searching %s: it is more than %d folders deep", file->fts_path,
                     MAX_FOLDER_DEPTH);
        fts_set(walk, file, FTS_SKIP);
    } else if (file->fts_info == FTS_D && is_kernel_folder(file->fts_path)) {
        fts_set(walk, file, FTS_SKIP);
    }
    return file->fts_info == FTS_F || file->fts_info == FTS_SL || file->fts_info == FTS_DEFAULT;
}

struct error *debug_search_add_folder(struct debug_search *search, const char *path, int root_fd,
                                      struct warnings *warnings)
{
    struct stat status;
    char *roots[] = {(char *)path, NULL};
    FTS *walk = stat(path, &status)
                    ? NULL
                    : fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, compare_names);
    if (!walk)
        return error_errno(errno, "cannot search %s", path);

    size_t root_length = root_fd < 0 ? 0 : strlen(path) - (path[strlen(path) - 1] == '/');
    size_t seen = 0;
    for (FTSENT *file; seen <= MAX_FOLDER_FILES && (file = fts_read(walk)); seen++) {
        if (visit(walk, file, warnings))
            add_file(search, root_fd, file->fts_path + root_length);
    }
    fts_close(walk);

    if (seen > MAX_FOLDER_FILES)
        return error_new("cannot search %s: it holds more than %d files; name a smaller folder",
                         path, MAX_FOLDER_FILES);
    return NULL;
}

static const struct debug_entry *entry_at(const struct debug_search *search, uint32_t number)
{
    return number ? &search->entries.items[number - 1] : NULL;
}

static const struct debug_entry *first_entry(const struct debug_search *search, const char *key)
{
    uint32_t id;
    if (!search || !intern_find(&search->keys, key, strlen(key), &id))
        return NULL;
    return entry_at(search, search->firsts.items[id]);
}

const struct debug_entry *debug_search_by_id(const struct debug_search *search, const char *id,
                                             const struct debug_entry *previous)
{
    return previous ? entry_at(search, previous->next_by_id) : first_entry(search, id);
}

const struct debug_entry *debug_search_by_name(const struct debug_search *search, const char *name,
                                               const struct debug_entry *previous)
{
    AUTO_FREE char *key = xformat("/%s", name);
    return previous ? entry_at(search, previous->next_by_name) : first_entry(search, key);
}
