/* "STACK BEFORE AFTER", from which flamegraph.pl and inferno draw a differential flame graph. */
#include "format/folded.h"

#include "format/diff/formats.h"

static void put_values(struct buffer *out, size_t node, const void *context)
{
    const struct diff *diff = context;
    const uint64_t *self = diff->amounts.items[node].self;
    for (int side = 0; side < DIFF_SIDES; side++)
        folded_put_count(out, self[side], diff->selections[side]->profile->decimals);
    buffer_u8(out, '\n');
}

void diff_write_folded(struct sink *sink, const struct diff *diff,
                       const struct format_options *options)
{
    (void)options;
    folded_write(sink, &diff->tree, put_values, diff);
}
