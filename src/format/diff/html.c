#include "format/html/html.h"

#include "format/diff/formats.h"

void diff_write_html(struct sink *sink, const struct diff *diff,
                     const struct format_options *options)
{
    (void)options;
    const char *names[] = {diff->names[DIFF_BEFORE], diff->names[DIFF_AFTER]};
    format_html_diff(sink, diff->selections[DIFF_BEFORE], diff->selections[DIFF_AFTER], names,
                     diff->absolute);
}
