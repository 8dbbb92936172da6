/* The HTML page: a recording and its viewer in one file. format.h declares format_html(). */
#pragma once

#include "analysis/selection.h"
#include "format/sink.h"

/*
 * Compares one metric of two profiles. Labels match by text and kind, and threads by name.
 * `names` are those of the two sides, untrusted. `absolute` is what the page starts with.
 */
void format_html_diff(struct sink *sink, const struct selection *before,
                      const struct selection *after, const char *names[2], bool absolute);
