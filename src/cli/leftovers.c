#include "cli/leftovers.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "cli/report.h"

static bool is_part_suffix(const char *text)
{
    for (const char *shape = OUTPUT_PART_SHAPE; *shape; shape++, text++) {
        if (*shape == '0' ? !isxdigit((uint8_t)*text) : *text != *shape)
            return false;
    }
    return !*text;
}

char *leftover_find(const char *output)
{
    AUTO_FREE char *stem =
        xformat("%s%s", output, report_is_implied(output) ? RECORDING_SUFFIX : "");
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
        uint64_t modified_ns = status.st_mtim.tv_sec * NS_PER_SECOND + status.st_mtim.tv_nsec;
        if (modified_ns < newest_ns)
            continue;
        free(newest);
        newest = xformat("%s%s", stem, entry->d_name + length);
        newest_ns = modified_ns;
    }
    closedir(folder);
    return newest;
}
