/* The page's facts about the recording, and the curves and marks above its timeline. */
#pragma once

#include "analysis/selection.h"
#include "format/html/json.h"

/* Adds to the page's "facts". Each key starts with `prefix`. */
void html_add_facts(json_t *page, const struct selection *selection, const char *prefix);
/* Adds to its "curves" and "marks", and returns the time of the last point. */
uint64_t html_add_curves(json_t *page, const struct profile *profile);
