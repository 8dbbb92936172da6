#include "capture/probe/libraries.h"

#include <ctype.h>
#include <dirent.h>

#include "base/file.h"

#define PREFIX "lib"
#define STANDARD_FOLDERS "/lib:/usr/lib:/lib64:/usr/lib64:/usr/local/lib"
#define CACHE_PATH "/etc/ld.so.cache"
#define CACHE_MAGIC "glibc-ld.so.cache1.1"

enum {
    CACHE_MAX_BYTES = 16 << 20,
    CACHE_HEADER_BYTES = 48,
    CACHE_ENTRY_BYTES = 24,
    CACHE_ENTRY_PATH_AT = 8,
};

/* A version may follow: "libc.so.6", "libc-2.31.so", "liblua5.4.so". */
static bool has_stem(const char *base_name, const char *stem)
{
    size_t length = strlen(stem);
    if (strncmp(base_name, stem, length) != 0)
        return false;
    const char *rest = base_name + length;
    return !*rest || *rest == '.' || (*rest == '-' && isdigit((unsigned char)rest[1]));
}

bool library_is_named(const char *base_name, const char *name)
{
    bool has_prefix = !strncmp(base_name, PREFIX, strlen(PREFIX));
    return strstr(base_name, ".so") && (has_stem(base_name, name) ||
                                        (has_prefix && has_stem(base_name + strlen(PREFIX), name)));
}

bool libraries_find_in(const char *folders, const char *name, struct intern *paths)
{
    bool is_found = false;
    AUTO_FREE char *copy = xstrdup(folders);
    for (char *rest = copy, *folder; (folder = strsep(&rest, ":"));) {
        DIR *listing = opendir(folder);
        if (!listing)
            continue;
        for (const struct dirent *entry; (entry = readdir(listing));) {
            if (!library_is_named(entry->d_name, name))
                continue;
            AUTO_FREE char *path = xformat("%s/%s", folder, entry->d_name);
            intern_add_string(paths, path);
            is_found = true;
        }
        closedir(listing);
    }
    return is_found;
}

static void search_cache(const char *name, struct intern *paths)
{
    AUTO_BUFFER struct buffer file = {0};
    AUTO_ERROR struct error *error = file_read(CACHE_PATH, CACHE_MAX_BYTES, &file);
    /* A table in an older format may come first. */
    const uint8_t *start =
        error || !file.size ? NULL : memmem(file.data, file.size, CACHE_MAGIC, strlen(CACHE_MAGIC));
    if (!start)
        return;

    struct bytes cache = {start, file.size - (start - file.data)};
    struct cursor cursor = cursor_at(cache, strlen(CACHE_MAGIC));
    uint32_t count = cursor_u32(&cursor);
    for (uint64_t i = 0; i < count && !cursor.failed; i++) {
        cursor_seek(&cursor, CACHE_HEADER_BYTES + i * CACHE_ENTRY_BYTES + CACHE_ENTRY_PATH_AT);
        struct cursor text = cursor_at(cache, cursor_u32(&cursor));
        const char *path = cursor_string(&text);
        if (path && library_is_named(file_base_name(path), name))
            intern_add_string(paths, path);
    }
}

void libraries_find(const char *name, struct intern *paths)
{
    libraries_find_in(getenv("LD_LIBRARY_PATH") ?: "", name, paths);
    search_cache(name, paths);
    libraries_find_in(STANDARD_FOLDERS, name, paths);
}
