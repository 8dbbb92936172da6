/* One flame graph of both sides, so that what vanished has a width too. */
#include "format/svg/svg.h"

#include <math.h>

#include "analysis/diff/functions.h"
#include "format/diff/formats.h"
#include "web/flame_graph_diff.css.h"

/* The factors between the sides from which a colour is deeper. */
#define MEDIUM_FACTOR 1.25
#define STRONG_FACTOR 2.0

static const struct svg_key legend[] = {
    {"new", "new"},
    {"more s1", "more"},
    {"less s1", "less"},
    {"gone", "gone"},
    {"same", "same, or within noise"},
    {0},
};

static const char *classes_of(const struct diff *diff, const struct diff_amounts *amounts,
                              struct diff_change change)
{
    static const char *const grown[] = {"more", "more s1", "more s2"};
    static const char *const shrunk[] = {"less", "less s1", "less s2"};
    if (change.is_noise)
        return "same";
    if (*diff_presence(amounts))
        return diff_presence(amounts);

    double before = diff_measure(diff, DIFF_BEFORE, amounts->total[DIFF_BEFORE]);
    double after = diff_measure(diff, DIFF_AFTER, amounts->total[DIFF_AFTER]);
    double factor = fmax(before, after) / fmin(before, after);
    return (after > before ? grown : shrunk)[(factor >= MEDIUM_FACTOR) + (factor >= STRONG_FACTOR)];
}

static void put_pair(struct buffer *out, const struct diff *diff,
                     const uint64_t amounts[DIFF_SIDES])
{
    buffer_format(out, "%s → %s", diff_measure_text(diff, DIFF_BEFORE, amounts[DIFF_BEFORE]).text,
                  diff_measure_text(diff, DIFF_AFTER, amounts[DIFF_AFTER]).text);
}

static const char *describe(const void *context, size_t node, struct buffer *figures)
{
    const struct diff *diff = context;
    const struct diff_amounts *amounts = &diff->amounts.items[node];
    struct diff_change change = diff_change_of(diff, amounts->total);

    put_pair(figures, diff, amounts->total);
    if (change.amount != 0)
        buffer_format(figures, ", %s%s%s", diff_change_text(diff, change).text,
                      diff->absolute ? "" : " points", change.is_noise ? ", within noise" : "");
    buffer_text(figures, "; self ");
    put_pair(figures, diff, amounts->self);
    return classes_of(diff, amounts, change);
}

void diff_write_svg(struct sink *sink, const struct diff *diff,
                    const struct format_options *options)
{
    (void)options;
    AUTO_BUFFER struct buffer title = {0};
    text_printable(&title, diff->names[DIFF_BEFORE]);
    buffer_text(&title, " → ");
    text_printable(&title, diff->names[DIFF_AFTER]);

    AUTO_BUFFER struct buffer summary = {0};
    diff_summary(diff, &summary);
    buffer_text(&summary, ". A frame's width is the mean of before and after.");

    AUTO_BUFFER struct buffer before = {0};
    AUTO_BUFFER struct buffer after = {0};
    diff_describe_side(diff, DIFF_BEFORE, &before);
    diff_describe_side(diff, DIFF_AFTER, &after);

    const char *remarks[] = {buffer_string(&before), buffer_string(&after), NULL};
    svg_write_overlaid(sink, &diff->tree,
                       &(struct svg_overlay){.title = buffer_string(&title),
                                             .summary = buffer_string(&summary),
                                             .remarks = remarks,
                                             .legend = legend,
                                             .css = flame_graph_diff_css,
                                             .describe = describe,
                                             .context = diff});
}
