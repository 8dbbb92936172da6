/* What the page says was lost, cut short or left unnamed, and what to do about it. */
#pragma once

#include "analysis/selection.h"
#include "format/html/json.h"

/* Both add to the page's "notices". */
void html_notice(json_t *page, const char *fix, const char *format, ...) PRINTF_LIKE(3, 4);
/* Each text starts with `prefix`. */
void html_add_notices(json_t *page, const struct selection *selection, const char *prefix);
