/* Matches the FILE of `uprobe:FILE:...` against the files that a target maps. */
#pragma once

#include "object/object.h"

struct wanted_file {
    const char *name;
    /* The files that the name resolves to in hotwick's own root, with symbolic links resolved. */
    VECTOR(struct object *) found;
    struct error *failure; /* why a name that is a path could not be opened */
};

/* `name` must outlive the result. */
void wanted_file_init(struct wanted_file *file, const char *name);
void wanted_file_deinit(struct wanted_file *file);

/* Any thread may ask. */
bool wanted_file_matches(const struct wanted_file *file, const struct object *object);
