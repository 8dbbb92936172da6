/* Finds the names of two profiles that are spelled differently and stand for the same thing. */
#pragma once

#include "base/buffer.h"
#include "base/intern.h"

enum diff_moment {
    DIFF_BEFORE,
    DIFF_AFTER,
    DIFF_SIDES,
};

struct match_name {
    const char *text;
    const char *place; /* such as a file, or "" */
};

struct match_entry {
    bool is_on[DIFF_SIDES]; /* on both, once it is matched */
    uint32_t target;        /* the entry whose name it takes */
};

/* All zeros is empty. */
struct matcher {
    struct intern names;
    VECTOR(struct match_entry) entries;
    struct buffer scratch;
};

/*
 * Appends a name's key: what all spellings of one thing have in common. An empty key never matches.
 */
typedef void match_key(struct buffer *out, struct match_name name, const void *context);

void matcher_deinit(struct matcher *matcher);
#define AUTO_MATCHER CLEANUP(matcher_deinit)

/* Returns an index into `entries`, the same for equal names. */
uint32_t matcher_add(struct matcher *matcher, enum diff_moment side, struct match_name name);
/*
 * Where a key has exactly one unmatched name on each side, renames that of DIFF_BEFORE to that of
 * DIFF_AFTER.
 */
void matcher_pair(struct matcher *matcher, match_key *key, const void *context);
/* Where both sides have a key, but not with the same names, renames all those names to the key. */
void matcher_merge(struct matcher *matcher, match_key *key, const void *context);
/* What the entry is to be called on both sides. The strings last as long as the matcher. */
struct match_name matcher_result(const struct matcher *matcher, uint32_t entry);
