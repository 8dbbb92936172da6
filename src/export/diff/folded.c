/* "STACK BEFORE AFTER", from which flamegraph.pl and inferno draw a differential flame graph. */
#include "export/folded.h"

#include <inttypes.h>

#include "export/diff/formats.h"

static void put_values(struct buffer *out, size_t node, const void *context)
{
    const struct diff *diff = context;
    const uint64_t *self = diff->amounts.items[node].self;
    buffer_format(out, " %" PRIu64 " %" PRIu64 "\n", self[DIFF_BEFORE], self[DIFF_AFTER]);
}

void diff_write_folded(struct sink *sink, const struct diff *diff,
                       const struct export_options *options)
{
    (void)options;
    folded_write(sink, &diff->tree, put_values, diff);
}
