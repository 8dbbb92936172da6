/* A user's regular expression, in Perl's syntax. */
#pragma once

#include "base/error.h"

struct pattern;

/* `text` must outlive the pattern. An error gives only the cause. */
MUST_USE struct error *pattern_new(const char *text, struct pattern **pattern);
void pattern_release(struct pattern **pattern);
#define AUTO_PATTERN CLEANUP(pattern_release)

/*
 * Whether `name` has a match, or holds the pattern's own text: names such as "read_[k]" are pasted
 * without escapes. It fails if the search takes too many steps.
 */
MUST_USE struct error *pattern_find(struct pattern *pattern, const char *name, bool *found);
