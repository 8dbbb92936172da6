/* Names the frames of a recording afterwards, from files that may belong to another machine. */
#pragma once

#include "base/warnings.h"
#include "profile/profile.h"

struct symbolize_options {
    const char *sysroot; /* NULL for this machine's root */
    VECTOR(const char *) debug_folders;
    const char *kallsyms_path; /* NULL leaves kernel frames as they are */
};

/* Of distinct native and kernel frames. */
struct symbolize_counts {
    size_t frames;
    size_t named;
    size_t changed;
};

/*
 * A frame keeps its names unless richer ones are found; those from `kallsyms_path` always win. What
 * stays unnamed gets a warning with the cause. It fails only if a path in `options` is unusable.
 */
MUST_USE struct error *symbolize(struct profile *profile, const struct symbolize_options *options,
                                 struct warnings *warnings, struct symbolize_counts *counts);

/*
 * Looks up only the native frames that have no name, in this machine's files, and asks no server.
 * Returns how many files it did not find or left out; `warnings` says why.
 */
size_t symbolize_gaps(struct profile *profile, struct warnings *warnings);
