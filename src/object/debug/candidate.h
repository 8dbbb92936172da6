/* Opens a possible debug file or copy of a program, and checks that it is the one wanted. */
#pragma once

#include "base/warnings.h"
#include "object/object.h"

/* A more useful content has a higher bit, so the better of two sets is the larger number. */
enum debug_content {
    DEBUG_HAS_SYMBOLS = 1 << 0,
    DEBUG_HAS_DWARF = 1 << 1,
    DEBUG_HAS_CODE = 1 << 2,
};

/* What the file must be. The build id decides if both sides have one, and otherwise the CRC. */
struct debug_identity {
    const char *build_id; /* or "" */
    bool has_crc;
    uint32_t crc;
};

/*
 * Opens `path` under `root_fd` (-1 for hotwick's own root), which the result inherits. If nothing
 * has that name, `*object` stays NULL and there is no error. Errors do not repeat the path.
 */
MUST_USE struct error *debug_candidate_open(int root_fd, const char *path, struct object **object);
/*
 * NULL if `candidate` matches, or else an error that says how it differs. An identity with neither
 * a build id nor a CRC accepts any file.
 */
MUST_USE struct error *debug_candidate_check(const struct object *candidate,
                                             const struct debug_identity *identity);
/* A set of enum debug_content. */
unsigned debug_candidate_content(const struct object *object);
