#include "session/leftovers.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "format/format.h"
#include "session/destination.h"

static bool is_part_suffix(const char *text)
{
    return text_has_shape(text, OUTPUT_PART_SHAPE, isxdigit) && !text[strlen(OUTPUT_PART_SHAPE)];
}

char *leftover_find(const char *output)
{
    AUTO_FREE char *stem = xformat("%s%s", output, format_for_path(output) ? RECORDING_SUFFIX : "");
    const char *name = file_base_name(stem);
    AUTO_FREE char *path = xformat("%.*s.", (int)(name - stem), stem);
    DIR *folder = opendir(path);
    if (!folder)
        return NULL;

    char *newest = NULL;
    uint64_t newest_ns = 0;
    size_t length = strlen(name);
    for (const struct dirent *entry; (entry = readdir(folder));) {
        struct stat status;
        if (strncmp(entry->d_name, name, length) != 0 || !is_part_suffix(entry->d_name + length) ||
            fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) ||
            !S_ISREG(status.st_mode))
            continue;
        uint64_t modified_ns = clock_ns_of(status.st_mtim);
        if (modified_ns < newest_ns)
            continue;
        free(newest);
        newest = xformat("%s%s", stem, entry->d_name + length);
        newest_ns = modified_ns;
    }
    closedir(folder);
    return newest;
}
