#include "cli/watch_folder.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/messages.h"
#include "cli/report.h"
#include "export/export.h"
#include "profile/chunk.h"

#define DEFAULT_NAME "hotwick"
#define RECORDING_SUFFIX ".hwk"
#define STAMP_FORMAT "-%Y%m%d-%H%M%S"
#define STAMP_SHAPE "-00000000-000000"
/* A report's contents do not tell who wrote it. */
#define REPORT_MARK "user.hotwick.watch"

static size_t suffix_length(const char *name, const char *suffix)
{
    size_t length = suffix ? strlen(suffix) : 0;
    bool fits = length && strlen(name) >= length;
    return fits && !strcasecmp(name + strlen(name) - length, suffix) ? length : 0;
}

static void split(struct watch_folder *folder, const char *output)
{
    const char *slash = strrchr(output, '/');
    const char *base = slash ? slash + 1 : output;
    size_t length = suffix_length(base, RECORDING_SUFFIX);
    for (const struct export_format *format = export_formats; format->name; format++) {
        length = MAX(length, suffix_length(base, format->suffix));
        length = MAX(length, suffix_length(base, format->other_suffix));
    }

    size_t name_length = strlen(base) - length;
    folder->directory = xstrndup(output, base - output);
    folder->name = name_length ? xstrndup(base, name_length) : xstrdup(DEFAULT_NAME);
    folder->suffix = xstrdup(length ? base + name_length : RECORDING_SUFFIX);
}

struct error *watch_folder_init(struct watch_folder *folder, const char *output)
{
    *folder = (struct watch_folder){0};
    struct stat status;
    bool is_folder =
        output[strlen(output) - 1] != '/' && !stat(output, &status) && S_ISDIR(status.st_mode);
    AUTO_FREE char *pattern = xformat("%s%s", output, is_folder ? "/" : "");
    TRY(report_is_implied(pattern, &folder->is_report));
    split(folder, pattern);

    AUTO_FREE char *path = watch_folder_path(folder, time(NULL));
    AUTO_OUTPUT_FILE struct output_file trial = {0};
    return output_file_open(&trial, path, OUTPUT_PRIVATE);
}

void watch_folder_deinit(struct watch_folder *folder)
{
    free(folder->directory);
    free(folder->name);
    free(folder->suffix);
    intern_deinit(&folder->given);
    table_deinit(&folder->inodes);
}

char *watch_folder_path(const struct watch_folder *folder, time_t moment)
{
    tzset();
    for (;; moment++) {
        struct tm local = {0};
        struct short_text stamp = {0};
        localtime_r(&moment, &local);
        strftime(stamp.text, sizeof(stamp.text), STAMP_FORMAT, &local);

        AUTO_FREE char *path =
            xformat("%s%s%s%s", folder->directory, folder->name, stamp.text, folder->suffix);
        struct stat status;
        uint32_t id;
        if (lstat(path, &status) && !intern_find(&folder->given, path, strlen(path), &id))
            return TAKE(path);
    }
}

/* Claims a name with an empty file, which every file system can do, for the commit to replace. */
static struct error *claim(const struct watch_folder *folder, struct output_file *output,
                           time_t moment)
{
    for (;;) {
        AUTO_CLOSE int fd =
            open(output->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, OUTPUT_PRIVATE);
        if (fd >= 0)
            return NULL;
        if (errno != EEXIST)
            return output_file_keep(output, error_errno(errno, "cannot write %s", output->path));
        free(output->path);
        output->path = watch_folder_path(folder, ++moment);
    }
}

struct error *watch_folder_commit(struct watch_folder *folder, struct output_file *output,
                                  time_t moment)
{
    struct stat status = {0};
    fstat(output->fd, &status);
    if (folder->is_report)
        fsetxattr(output->fd, REPORT_MARK, "1", 1, 0);

    /* Where the file system can, no empty file shows for a moment. */
    if (output->part_path &&
        !renameat2(AT_FDCWD, output->part_path, AT_FDCWD, output->path, RENAME_NOREPLACE))
        free(TAKE(output->part_path));
    else
        TRY(claim(folder, output, moment));
    TRY(output_file_commit(output));

    uint32_t id = intern_add_string(&folder->given, output->path);
    if (status.st_ino)
        table_set(&folder->inodes, id, status.st_ino);
    return NULL;
}

struct old_file {
    char *path;
    uint64_t place; /* in this run, from 1; 0 for an earlier run's */
    uint64_t modified_ns;
    uint64_t bytes;
};

typedef VECTOR(struct old_file) old_files;

static bool has_burst_name(const struct watch_folder *folder, const char *name)
{
    if (strncmp(name, folder->name, strlen(folder->name)) != 0)
        return false;
    name += strlen(folder->name);
    for (const char *shape = STAMP_SHAPE; *shape; shape++, name++) {
        if (*shape == '0' ? !isdigit((uint8_t)*name) : *name != *shape)
            return false;
    }
    return !strcmp(name, folder->suffix);
}

static bool is_marked(const struct watch_folder *folder, const char *path)
{
    if (folder->is_report)
        return lgetxattr(path, REPORT_MARK, NULL, 0) >= 0;

    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0)
        return false;
    CLEANUP(chunk_reader_deinit) struct chunk_reader reader;
    AUTO_ERROR struct error *error = chunk_reader_init(&reader, fd);
    return !error;
}

static void consider(const struct watch_folder *folder, const char *name, old_files *files)
{
    AUTO_FREE char *path = xformat("%s%s", folder->directory, name);
    struct stat status;
    if (!has_burst_name(folder, name) || lstat(path, &status) || !S_ISREG(status.st_mode))
        return;

    uint32_t id = 0;
    bool is_own = intern_find(&folder->given, path, strlen(path), &id) &&
                  table_get(&folder->inodes, id) == status.st_ino;
    if (!(is_own && folder->is_report) && !is_marked(folder, path))
        return;
    vector_push(files,
                (struct old_file){
                    .path = TAKE(path),
                    .place = is_own ? id + UINT64_C(1) : 0,
                    .modified_ns = status.st_mtim.tv_sec * NS_PER_SECOND + status.st_mtim.tv_nsec,
                    .bytes = status.st_size,
                });
}

/* Clocks go back, so this run's own order counts first. */
static int newest_first(const void *left, const void *right)
{
    const struct old_file *a = left;
    const struct old_file *b = right;
    return COMPARE(b->place, a->place) ?: COMPARE(b->modified_ns, a->modified_ns)
                                          ?: strcmp(b->path, a->path);
}

static void list_files(const struct watch_folder *folder, old_files *files)
{
    const char *path = *folder->directory ? folder->directory : ".";
    DIR *directory = opendir(path);
    if (!directory) {
        message_warning("cannot look for old files in %s: %s", path, strerror(errno));
        return;
    }
    for (const struct dirent *entry; (entry = readdir(directory));)
        consider(folder, entry->d_name, files);
    closedir(directory);
    vector_sort(files, newest_first);
}

void watch_folder_prune(struct watch_folder *folder, uint64_t keep, uint64_t max_bytes)
{
    if (!keep && !max_bytes)
        return;
    AUTO_VECTOR old_files files = {0};
    list_files(folder, &files);

    uint64_t bytes = 0;
    for (size_t i = 0; i < files.count; i++) {
        AUTO_FREE char *path = files.items[i].path;
        bytes += files.items[i].bytes;
        if ((!keep || i < keep) && (!max_bytes || bytes <= max_bytes))
            continue;
        if (!i)
            message_warning("%s alone is larger than --max-size; it stays until the next burst",
                            path);
        else if (unlink(path) && errno != ENOENT)
            message_warning("cannot remove %s: %s", path, strerror(errno));
        else if (files.items[i].place)
            table_remove(&folder->inodes, files.items[i].place - 1);
    }
}
