/* The places that a user named for debug files: folders of any layout, and debuginfod servers. */
#pragma once

#include "object/debug/debuginfod.h"

/* A file in one of the folders. */
struct debug_entry {
    char *path;
    int root_fd;         /* what `path` is to be opened under; not owned */
    uint32_t next_by_id; /* entry + 1, or 0 */
    uint32_t next_by_name;
};

struct debug_search {
    VECTOR(struct debug_entry) entries;
    struct intern keys;      /* build ids, content hashes and "/" + base names */
    VECTOR(uint32_t) firsts; /* for each key: entry + 1 */
    struct debuginfod debuginfod;
};

struct debug_search *debug_search_new(void);
void debug_search_free(struct debug_search *search);

/*
 * Lists the files below `path`, before any thread uses the search. Links to folders are not
 * followed. `root_fd` is -1, or else is `path` opened as a root folder that no link may lead out
 * of, and outlives the search. What cannot be read is a warning, unless it is `path` itself.
 */
MUST_USE struct error *debug_search_add_folder(struct debug_search *search, const char *path,
                                               int root_fd, struct warnings *warnings);

/* The entry after `previous` (the first, for NULL) with this build id or content hash, or NULL. */
const struct debug_entry *debug_search_by_id(const struct debug_search *search, const char *id,
                                             const struct debug_entry *previous);
/* The same for a base name. Both take a NULL `search`. */
const struct debug_entry *debug_search_by_name(const struct debug_search *search, const char *name,
                                               const struct debug_entry *previous);
