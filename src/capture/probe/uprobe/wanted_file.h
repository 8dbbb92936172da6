/* The FILE of an event: which of the files that a target maps it means. */
#pragma once

#include "object/object.h"

struct wanted_file {
    const char *name;
    /* What it means from where hotwick runs, with links resolved in their paths. */
    VECTOR(struct object *) found;
    struct error *failure; /* why a path is not among them */
};

/* `name` must outlive the result. */
void wanted_file_init(struct wanted_file *file, const char *name);
void wanted_file_deinit(struct wanted_file *file);

/* Any thread may ask. */
bool wanted_file_matches(const struct wanted_file *file, const struct object *object);
