/* Finds, on any machine, a file that can name the frames of a recorded object. */
#pragma once

#include "object/debug/search.h"
#include "profile/profile.h"

struct object_finder {
    int root_fd;           /* the recorded machine's "/", or -1 for hotwick's own root */
    const char *root_path; /* for messages; "" for hotwick's own */
    struct debug_search *search;
    struct warnings *warnings;
};

/* What a recording says about a file. The profile owns all of it. */
struct wanted_object {
    const char *path;
    const char *build_id;
    const char *content_hash;
    const char *link_name; /* from .gnu_debuglink, or "" */
    uint32_t link_crc;
    struct bytes image;
};

struct wanted_object object_finder_describe(const struct profile *profile, uint32_t id);

/* Whether the recording holds the file itself, or the root has it at its recorded path. */
bool object_finder_is_in_place(const struct object_finder *finder,
                               const struct wanted_object *wanted);
/*
 * The program or library itself if it is found, and otherwise its debug file. A file must match by
 * build id or hash, not just by path. The error tells which files were refused, and why. Any thread
 * may call it.
 */
MUST_USE struct error *object_finder_open(const struct object_finder *finder,
                                          const struct wanted_object *wanted,
                                          struct object **object);
