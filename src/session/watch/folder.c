#include "session/watch/folder.h"

#include <errno.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "base/file.h"
#include "base/text.h"
#include "format/format.h"
#include "session/destination.h"

#define DEFAULT_NAME "hotwick"

static size_t suffix_length(const char *name, const char *suffix)
{
    return suffix && text_has_suffix(name, suffix) ? strlen(suffix) : 0;
}

static void split(struct watch_folder *folder, const char *output)
{
    const char *base = file_base_name(output);
    size_t length = suffix_length(base, RECORDING_SUFFIX);
    for (const struct format *format = format_table; format->name; format++) {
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
    folder->is_report = format_for_path(pattern);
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
        strftime(stamp.text, sizeof(stamp.text), WATCH_STAMP_FORMAT, &local);

        AUTO_FREE char *path =
            xformat("%s%s%s%s", folder->directory, folder->name, stamp.text, folder->suffix);
        struct stat status;
        uint32_t id;
        if (lstat(path, &status) && !intern_find(&folder->given, path, strlen(path), &id))
            return TAKE(path);
    }
}

struct error *watch_folder_commit(struct watch_folder *folder, struct output_file *output,
                                  time_t moment)
{
    struct stat status = {0};
    fstat(output->fd, &status);
    if (folder->is_report)
        fsetxattr(output->fd, WATCH_REPORT_MARK, "1", 1, 0);

    for (struct error *error; (error = output_file_commit_new(output));) {
        if (error->code != EEXIST)
            return error;
        error_free(error);
        free(output->path);
        output->path = watch_folder_path(folder, ++moment);
    }

    uint32_t id = intern_add_string(&folder->given, output->path);
    if (status.st_ino)
        table_set(&folder->inodes, id, status.st_ino);
    return NULL;
}
