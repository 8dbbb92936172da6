/* Finds the files that hold an object's symbols and DWARF, where those were split off. */
#pragma once

#include "base/warnings.h"
#include "object/object.h"

/* Where to look, other than the object's folder and /usr/lib/debug. Any thread may use it. */
struct debug_search;

/*
 * Each returns a new reference, or NULL. A candidate whose build id or CRC differs is refused with
 * a warning that names it. They may block, so they belong on the pool. `search` may be NULL.
 */

/* By build id, .gnu_debuglink, or debuginfod. */
struct object *debug_file_find(struct debug_search *search, const struct object *object,
                               struct warnings *warnings);

/* What a recording knows of a program or library whose file is missing. */
struct debug_missing_object {
    int root_fd;
    const char *path;
    const char *build_id;  /* or "" */
    const char *link_name; /* or "" */
    uint32_t link_crc;
};

struct object *debug_file_of_missing(struct debug_search *search,
                                     const struct debug_missing_object *missing,
                                     struct warnings *warnings);
/* The ELF file inside .gnu_debugdata, whose .symtab lists what .dynsym lacks. */
struct object *debug_file_embedded(const struct object *object, struct warnings *warnings);
/* The supplementary file (of dwz) that `debug`'s .gnu_debugaltlink or .debug_sup refers to. */
struct object *debug_file_supplement(struct debug_search *search, const struct object *debug,
                                     struct warnings *warnings);
/* The .dwo of a skeleton unit of `object`, or its .dwp. The caller checks the unit's id. */
struct object *debug_file_split(struct debug_search *search, const struct object *object,
                                const char *compile_folder, const char *dwo_name,
                                struct warnings *warnings);

/* The file name in .gnu_debuglink, which `object` owns, and that file's CRC; or NULL. */
const char *debug_file_link(const struct object *object, uint32_t *crc);
