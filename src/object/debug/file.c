#include "object/debug/file.h"

#include "base/file.h"
#include "base/hex.h"
#include "object/debug/candidate.h"
#include "object/debug/search.h"
#include "object/section.h"

#define SYSTEM_FOLDER "/usr/lib/debug"
#define SYMBOLS_AND_DWARF (DEBUG_HAS_SYMBOLS | DEBUG_HAS_DWARF)

/* One search for one file. Once it is over, further tries do nothing. */
struct lookup {
    struct debug_search *search;
    const struct object *owner;
    struct warnings *warnings;
    struct debug_identity identity;
    unsigned wanted; /* the content that makes a file useful; 0 if any file is */
    struct object *found;
    bool is_over;
    bool saw_owner; /* a file with the right identity, and nothing that the owner lacks */
};

static void offer(struct lookup *lookup, struct object *candidate)
{
    unsigned useful = debug_candidate_content(candidate) & lookup->wanted;
    unsigned before = lookup->found ? debug_candidate_content(lookup->found) & lookup->wanted : 0;
    if (lookup->wanted && useful <= before) {
        lookup->saw_owner = true;
        return;
    }
    object_release(&lookup->found);
    lookup->found = object_retain(candidate);
    lookup->is_over = !lookup->wanted || useful == lookup->wanted || (useful & DEBUG_HAS_DWARF);
}

static bool is_same_file(const struct object *a, const struct object *b)
{
    return a->image.size == b->image.size && !strcmp(a->path, b->path);
}

PRINTF_LIKE(3, 4) static void try_path(struct lookup *lookup, int root_fd, const char *format, ...)
{
    if (lookup->is_over)
        return;
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *path = xvformat(format, arguments);
    va_end(arguments);

    AUTO_OBJECT struct object *candidate = NULL;
    struct error *error = debug_candidate_open(root_fd, path, &candidate);
    if (candidate && is_same_file(candidate, lookup->owner)) {
        lookup->saw_owner = true;
        return;
    }
    if (candidate)
        error = debug_candidate_check(candidate, &lookup->identity);
    if (candidate && !error)
        offer(lookup, candidate);
    warnings_add_error(lookup->warnings,
                       error_wrap(error, "%s: not using %s", lookup->owner->path, path));
}

static void try_build_id(struct lookup *lookup)
{
    const char *id = lookup->identity.build_id;
    if (!*id)
        return;

    for (const struct debug_entry *entry = NULL;
         (entry = debug_search_by_id(lookup->search, id, entry));)
        try_path(lookup, entry->root_fd, "%s", entry->path);
    if (lookup->owner->root_fd >= 0)
        try_path(lookup, lookup->owner->root_fd, SYSTEM_FOLDER "/.build-id/%.2s/%s.debug", id,
                 id + 2);
    try_path(lookup, -1, SYSTEM_FOLDER "/.build-id/%.2s/%s.debug", id, id + 2);
}

static void try_named_folders(struct lookup *lookup, const char *path)
{
    for (const struct debug_entry *entry = NULL;
         (entry = debug_search_by_name(lookup->search, file_base_name(path), entry));)
        try_path(lookup, entry->root_fd, "%s", entry->path);
}

/* The owner's folder, with its last slash, stands between `prefix` and `middle`. */
static void try_beside(struct lookup *lookup, const char *prefix, const char *middle,
                       const char *name)
{
    const char *path = lookup->owner->path;
    try_path(lookup, lookup->owner->root_fd, "%s%.*s%s%s", prefix,
             (int)(file_base_name(path) - path), path, middle, name);
}

static void try_servers(struct lookup *lookup)
{
    if (lookup->is_over || !lookup->search)
        return;
    AUTO_OBJECT struct object *download =
        debuginfod_fetch(&lookup->search->debuginfod, DEBUGINFOD_DEBUG_FILE,
                         lookup->identity.build_id, lookup->warnings);
    if (download)
        offer(lookup, download);
}

const char *debug_file_link(const struct object *object, uint32_t *crc)
{
    const struct section *section = object_section(object, ".gnu_debuglink");
    struct cursor cursor = cursor_over(section ? section->bytes : (struct bytes){0});
    const char *name = cursor_string(&cursor);
    cursor_skip(&cursor, -cursor.position & 3);
    *crc = cursor_u32(&cursor);
    return cursor.failed || !*name ? NULL : name;
}

static void try_link(struct lookup *lookup, const char *name, uint32_t crc)
{
    const struct object *owner = lookup->owner;
    lookup->identity.crc = crc;
    lookup->identity.has_crc = true;
    lookup->saw_owner = false;
    try_beside(lookup, "", "", name);
    try_beside(lookup, "", ".debug/", name);
    if (owner->path[0] == '/')
        try_beside(lookup, SYSTEM_FOLDER, "", name);
    bool loops = lookup->saw_owner;
    try_named_folders(lookup, name);

    /* A link is followed one step only, so a loop costs nothing but the names. */
    if (loops && !lookup->found)
        warnings_add(lookup->warnings,
                     "%s: its debug link %s loops, or leads to a file without debug information",
                     owner->path, name);
}

struct object *debug_file_find(struct debug_search *search, const struct object *object,
                               struct warnings *warnings)
{
    struct lookup lookup = {
        .search = search,
        .owner = object,
        .warnings = warnings,
        .identity.build_id = object->build_id,
        .wanted = SYMBOLS_AND_DWARF & ~debug_candidate_content(object),
    };
    if (!lookup.wanted)
        return NULL;

    try_build_id(&lookup);
    uint32_t crc;
    const char *name = debug_file_link(object, &crc);
    const struct section *link = object_section(object, ".gnu_debuglink");
    if (name)
        try_link(&lookup, name, crc);
    else if (link && link->bytes.size && !lookup.found)
        warnings_add(warnings, "%s: its debug link is damaged", object->path);
    try_servers(&lookup);
    return lookup.found;
}

struct object *debug_file_of_missing(struct debug_search *search,
                                     const struct debug_missing_object *missing,
                                     struct warnings *warnings)
{
    struct object stand_in = {.path = (char *)missing->path, .root_fd = missing->root_fd};
    struct lookup lookup = {search, &stand_in, warnings, .identity.build_id = missing->build_id,
                            .wanted = SYMBOLS_AND_DWARF};
    try_build_id(&lookup);
    if (*missing->link_name)
        try_link(&lookup, missing->link_name, missing->link_crc);
    try_servers(&lookup);
    return lookup.found;
}

/* Returns the supplement's path and, if `debug` gives one, its build id; or NULL. */
static const char *read_supplement_link(const struct object *debug, struct buffer *storage,
                                        char *build_id)
{
    const struct section *gnu = object_section(debug, ".gnu_debugaltlink");
    const struct section *section = gnu ? gnu : object_section(debug, ".debug_sup");
    struct bytes contents = {0};
    if (section)
        error_free(section_contents(debug, section, storage, &contents));

    struct cursor cursor = cursor_over(contents);
    if (!gnu) {
        cursor_u16(&cursor); /* version */
        if (cursor_u8(&cursor))
            return NULL; /* this is the supplement */
    }
    const char *path = cursor_string(&cursor);
    struct bytes id = cursor_bytes(&cursor, gnu ? cursor_left(&cursor) : cursor_uleb(&cursor));
    if (cursor.failed || id.size > BUILD_ID_MAX_BYTES)
        return NULL;

    /* .debug_sup's checksum is not a build id. */
    hex_encode(build_id, id.data, gnu ? id.size : 0);
    return path;
}

struct object *debug_file_supplement(struct debug_search *search, const struct object *debug,
                                     struct warnings *warnings)
{
    AUTO_BUFFER struct buffer storage = {0};
    char build_id[OBJECT_ID_SIZE];
    const char *path = read_supplement_link(debug, &storage, build_id);
    if (!path)
        return NULL;

    struct lookup lookup = {search, debug, warnings, .identity.build_id = build_id};
    try_build_id(&lookup);
    if (path[0] == '/')
        try_path(&lookup, debug->root_fd, "%s", path);
    else
        try_beside(&lookup, "", "", path);
    try_named_folders(&lookup, path);
    try_servers(&lookup);

    if (!lookup.found)
        warnings_add(warnings, "%s: cannot find %s, which holds a part of its debug information",
                     debug->path, path);
    return lookup.found;
}

/* The package is named after the program, also where `object` is the program's debug file. */
static char *package_name(const struct object *object)
{
    const char *name = file_base_name(object->path);
    const char *dot = strrchr(name, '.');
    size_t length = dot && !strcmp(dot, ".debug") ? (size_t)(dot - name) : strlen(name);
    return xformat("%.*s.dwp", (int)length, name);
}

struct object *debug_file_split(struct debug_search *search, const struct object *object,
                                const char *compile_folder, const char *dwo_name,
                                struct warnings *warnings)
{
    struct lookup lookup = {search, object, warnings, .identity.build_id = ""};
    AUTO_FREE char *package = package_name(object);
    try_beside(&lookup, "", "", package);
    try_named_folders(&lookup, package);
    if (!dwo_name)
        return lookup.found;

    if (dwo_name[0] == '/')
        try_path(&lookup, object->root_fd, "%s", dwo_name);
    else if (compile_folder && compile_folder[0] == '/')
        try_path(&lookup, object->root_fd, "%s/%s", compile_folder, dwo_name);
    try_beside(&lookup, "", "", dwo_name);
    try_beside(&lookup, "", "", file_base_name(dwo_name));
    try_named_folders(&lookup, dwo_name);
    return lookup.found;
}
